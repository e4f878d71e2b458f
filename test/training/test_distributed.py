"""Two real processes, with Gloo on the loopback interface."""

import os
import pathlib
import re
import socket
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from torch_geometric_rec import Recommender
from torch_geometric_rec.training.distributed import World, deal

HERE = pathlib.Path(__file__).parent


def torchrun(*command):
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, '-m', 'torch.distributed.run']
    launcher += ['--nproc-per-node=2', '--master-addr=127.0.0.1']
    loopback = socket.if_indextoname(1)
    return subprocess.run(
        [*launcher, f'--master-port={port}', *map(str, command)],
        env={**os.environ, 'GLOO_SOCKET_IFNAME': loopback},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_gradients_agree_and_a_killed_job_resumes(tmp_path):
    first = torchrun(HERE / 'distributed_job.py', 'agree', tmp_path)
    assert (tmp_path / 'unbroken.rec').exists(), first.stderr
    assert first.returncode != 0 and 'SIGKILL' in first.stderr
    assert not (tmp_path / 'broken.rec').exists()

    second = torchrun(HERE / 'distributed_job.py', 'resume', tmp_path)
    assert second.returncode == 0, second.stderr
    callbacks = [(tmp_path / f'broken.{rank}').read_text() for rank in (0, 1)]
    assert callbacks == ['[3, 4]', '[]']
    weights = [
        Recommender.load(tmp_path / f'{name}.rec').model.state_dict()
        for name in ('broken', 'unbroken')
    ]
    assert_close(*weights, rtol=0, atol=0)


def test_an_example_runs_unchanged():
    script = HERE.parents[1] / 'examples' / 'lr_gccf.py'
    job = torchrun(script, '--dataset', 'synthetic', '--epochs', '3')
    assert job.returncode == 0, job.stderr
    (recall,) = re.findall(r'Test Recall@20: ([\d.]+)', job.stdout)
    assert float(recall) > 0.3


@pytest.mark.parametrize('count', [1, 2, 7, 50])
@pytest.mark.parametrize('size', [2, 3, 8])
def test_weighted_shares_give_the_mean(count, size):
    values = torch.randn(count)
    shares = [deal(torch.arange(count), World(r, size)) for r in range(size)]
    total = sum(values[share].mean() * weight for share, weight in shares)
    assert_close(total / size, values.mean())
