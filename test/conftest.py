import os

import pytest
import torch

MIRROR_VARIABLE = 'TORCH_GEOMETRIC_REC_MIRROR'


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope='session')
def real_root(tmp_path_factory):
    """A dataset root for tests that need the real benchmarks."""
    if not os.environ.get(MIRROR_VARIABLE):
        pytest.skip(f'needs the real benchmarks: set {MIRROR_VARIABLE}')
    return str(tmp_path_factory.mktemp('benchmarks'))
