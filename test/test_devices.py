"""Runs `devices/checks.py`, on CUDA or else on a simulated device."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.utils import backend_registration

CAN_SIMULATE = hasattr(
    backend_registration, '_setup_privateuseone_for_python_backend'
)


@pytest.mark.skipif(
    not (torch.cuda.is_available() or CAN_SIMULATE),
    reason='needs CUDA, or a torch that takes backends written in Python',
)
def test_a_second_device_agrees_with_the_cpu():
    # The simulator would change this process for all other tests.
    checks = Path(__file__).parent / 'devices' / 'checks.py'
    options = ['-q', '--tb=short', '-p', 'no:cacheprovider']
    result = subprocess.run(
        [sys.executable, '-m', 'pytest', *options, str(checks)],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
