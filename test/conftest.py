import os

import pytest
import torch

from torch_geometric_rec.data import interaction_graph
from torch_geometric_rec.datasets import SyntheticRatings

MIRROR_VARIABLE = 'TORCH_GEOMETRIC_REC_MIRROR'


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(
    params=['cpu', 'cuda'] if torch.cuda.is_available() else ['cpu']
)
def device(request):
    return request.param


@pytest.fixture(scope='session')
def real_root(tmp_path_factory):
    """A dataset root for tests that need the real benchmarks."""
    if not os.environ.get(MIRROR_VARIABLE):
        pytest.skip(f'needs the real benchmarks: set {MIRROR_VARIABLE}')
    return str(tmp_path_factory.mktemp('benchmarks'))


@pytest.fixture
def tiny():
    """Two users and three items, of which the last has no edge."""
    edge_index = torch.tensor([[0, 0, 1], [0, 1, 1]])
    return interaction_graph(edge_index, 2, 3, rating=torch.tensor([1, 5, 3]))


@pytest.fixture
def synthetic():
    return SyntheticRatings(120, 90, 2400, num_tastes=4)[0]


@pytest.fixture(params=['large', 'tiny'])
def either_path(request, monkeypatch):
    """Test graphs are tiny, so the paths for large ones must be forced."""
    if request.param == 'large':
        monkeypatch.setattr(
            'torch_geometric_rec.ops.product._MIN_FUSED_WORK', 0
        )
        monkeypatch.setattr(
            'torch_geometric_rec.nn.conv.igmc_conv._MIN_RECOMPUTED_ROWS', 0
        )
        monkeypatch.setattr(
            'torch_geometric_rec.nn.conv.ngcf_conv._MIN_FUSED_SIZE', 1
        )
