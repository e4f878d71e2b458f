import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.ops import (
    Adjacency,
    dropout,
    dropout_mask,
    pair_dot,
    spmm,
    top_k,
)
from torch_geometric_rec.ops.index import _sort_with_torch, sort_by_row
from torch_geometric_rec.ops.spectral import top_singular_vectors

pytestmark = pytest.mark.usefixtures('either_path')
seeds = pytest.mark.parametrize('seed', range(20))


def random_graph(seed):
    """Any shape, from no edges to more pairs than cells."""
    torch.manual_seed(seed)
    size = tuple(torch.randint(1, 9, (2,)).tolist())
    count = int(torch.randint(0, 40, ())) * (seed > 0)
    return torch.stack([torch.randint(n, (count,)) for n in size]), size


def table(num_rows, width):
    """Strided, as slices of a wider table are."""
    return torch.randn(width, num_rows).double().requires_grad_().T


@seeds
def test_spmm_equals_scatter(seed):
    index, size = random_graph(seed)
    x = table(size[0], seed % 5)
    weight = torch.randn(index.size(1)).double().requires_grad_()
    out = spmm(Adjacency(index, size, edge_weight=weight), x)
    messages = weight[:, None] * x[index[0]]
    expected = torch.zeros_like(out).index_add(0, index[1], messages)
    assert_close(out, expected)
    grads = [
        torch.autograd.grad(y.sin().sum(), [x, weight]) for y in (out, expected)
    ]
    assert_close(*grads)


@seeds
def test_pair_dot_equals_gather(seed):
    index, size = random_graph(seed)
    a, b = table(size[0], seed % 5), table(size[1], seed % 5)
    out, expected = pair_dot(a, b, index), (a[index[0]] * b[index[1]]).sum(1)
    assert_close(out, expected)
    grads = [
        torch.autograd.grad(y.sin().sum(), [a, b]) for y in (out, expected)
    ]
    assert_close(*grads)


def test_pair_dot_second_derivatives():
    index, size = random_graph(3)
    tables = table(size[0], 2), table(size[1], 2)
    assert torch.autograd.gradgradcheck(lambda *t: pair_dot(*t, index), tables)


def test_products_refuse_bad_shapes():
    index = torch.tensor([[0, 1], [2, 0]])
    with pytest.raises(ValueError, match=r'shape \[2, num_channels\]'):
        spmm(Adjacency(index, (2, 3)), torch.ones(3, 4))
    with pytest.raises(ValueError, match='same number of channels'):
        pair_dot(torch.ones(2, 4), torch.ones(3, 5), index)
    with pytest.raises(IndexError, match='Target indices'):
        pair_dot(torch.ones(2, 4), torch.ones(2, 4), index)
    with pytest.raises(ValueError, match='number of source nodes'):
        Adjacency(index, (2**31, 3))


def test_half_precision_sums_do_not_stall():
    index = torch.zeros(2, 1000, dtype=torch.long)
    assert spmm(Adjacency(index), torch.ones(1, 1).bfloat16()) == 1000


@seeds
def test_the_sort_for_other_devices_agrees(seed):
    (row, col), size = random_graph(seed)
    args = row.int(), col.int(), size[0]
    assert_close(sort_by_row(*args), _sort_with_torch(*args))


@seeds
def test_top_k_equals_a_full_sort(seed):
    torch.manual_seed(seed)
    num_keys, k = [3, 50, 1003, 40_000][seed % 4], 1 + seed
    query, key = torch.randn(150, 4).double(), torch.randn(num_keys, 4).double()
    scores = query @ key.T
    hidden = scores > scores.amax(1, keepdim=True) * torch.rand(150, 1).pow(0.1)
    rows = torch.randint(150, (130,))
    score, index = top_k(query, key, k, hidden.nonzero().T, rows)
    width = min(k, num_keys)
    best = scores.masked_fill(hidden, -torch.inf)[rows].topk(width)
    assert_close(score[:, :width], best.values)
    expected = best.indices.masked_fill(best.values.isinf(), -1)
    assert torch.equal(index[:, :width], expected)
    assert (index[:, width:] == -1).all()


@pytest.mark.parametrize('shape', [(4,), (3, 2), (2, 3, 4)])
def test_top_k_refuses_bad_shapes(shape):
    with pytest.raises(ValueError, match='same number of channels'):
        top_k(torch.ones(shape), torch.ones(5, 4), 2)


@pytest.mark.parametrize('num_keys', [5, 5000])
def test_top_k_refuses_nan(num_keys):
    key = torch.randn(num_keys, 2)
    key[3] = torch.nan
    with pytest.raises(ValueError, match='NaN'):
        top_k(torch.randn(3, 2), key, 2)


@pytest.mark.parametrize('p', [0.0, 0.1, 0.7])
def test_dropout_rate(p):
    mask = dropout_mask((50_001, 4), p)
    assert_close(
        mask.float().mean(0), torch.full((4,), 1 - p), atol=0.01, rtol=0
    )
    assert abs(dropout(torch.ones(200_000), p).mean() - 1) < 0.02


@pytest.mark.parametrize('k', [3, 25, 200])
def test_singular_vectors_of_a_graph_with_many_components(k):
    sizes = [(60, 50)] + [(3, 2)] * 20
    dense = torch.block_diag(*((torch.rand(s) < 0.6).double() for s in sizes))
    dense /= (dense.sum(0) * dense.sum(1, keepdim=True)).clamp(min=1).sqrt()
    index = dense.T.nonzero().T
    graph = Adjacency(index, dense.T.shape, edge_weight=dense.T[tuple(index)])
    left, right = top_singular_vectors(graph.weighted_matrix(), k)
    sigma = F.pad(torch.linalg.svdvals(dense), (0, k))[:k]
    assert_close(left.T @ dense @ right, sigma.diag(), atol=1e-5, rtol=0)
    assert_close(
        left.T @ left, (sigma > 1e-6).double().diag(), atol=1e-5, rtol=0
    )
