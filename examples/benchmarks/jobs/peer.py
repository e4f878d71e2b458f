"""Asks a peer's process for one step at a time, so that it takes turns too."""

import argparse
import json
import os
import pathlib
import subprocess
import tempfile
from functools import partial
from typing import Any

import numpy as np
import torch
from install_peers import python_of
from torch_geometric.data import HeteroData

from .contest import Entry, Runner

BENCHMARKS = pathlib.Path(__file__).absolute().parents[1]


class Peer:
    """A library's process. It keeps one dataset, for all of its jobs."""

    def __init__(
        self, folder: pathlib.Path, library: str, data: HeteroData
    ) -> None:
        self.library = library
        self.scratch = tempfile.TemporaryDirectory()
        tensors = {key: x.cpu().numpy() for key, x in data['rates'].items()}
        np.savez(pathlib.Path(self.scratch.name, 'data.npz'), **tensors)
        threads = str(torch.get_num_threads())
        self.process = subprocess.Popen(
            [python_of(folder, library), '-m', f'peers.{library}_jobs'],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=self.scratch.name,  # For its logs and checkpoints.
            env={
                **os.environ,
                'PYTHONPATH': str(BENCHMARKS),
                'OMP_NUM_THREADS': threads,
                'MKL_NUM_THREADS': threads,
                'CUDA_VISIBLE_DEVICES': '',
                'DGLBACKEND': 'pytorch',
            },
        )

    def ask(self, settings: dict[str, Any], peak: bool = False) -> Any:
        print(json.dumps([settings, peak]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f'{self.library} failed; its error is above')
        return json.loads(answer)

    def close(self) -> None:
        self.process.communicate()
        self.scratch.cleanup()


_running: dict[str, Peer] = {}


def peer(
    name: str,
    library: str,
    data: HeteroData,
    target: float | None,
    args: argparse.Namespace,
    **settings: Any,
) -> Entry:
    def runner() -> Runner:
        if library not in _running:
            _running[library] = Peer(args.peers, library, data)
        step = partial(_running[library].ask, settings)
        return Runner(step, peak_mb=partial(step, peak=True))

    return Entry(name, 'peer', runner, target)


def close_peers() -> None:
    while _running:
        _running.popitem()[1].close()
