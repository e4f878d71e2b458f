"""What only the first of two processes does. This file is their job too."""

import sys

import pytest

from torch_geometric_rec.training.distributed import on_first, world


def test_every_process_gets_the_error(tmp_path):
    from .test_distributed import torchrun

    job = torchrun(__file__, tmp_path / 'missing')
    assert job.returncode == 0, job.stderr


if __name__ == '__main__':
    with pytest.raises(FileNotFoundError):
        on_first(lambda: open(sys.argv[1]))
    assert on_first(lambda: world().rank) == 0  # They are still in step.
