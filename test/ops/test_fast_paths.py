"""The paths that only large inputs take, against plain torch."""

import gc
import weakref

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex

from torch_geometric_rec.nn import LRGCCFConv, NGCFConv
from torch_geometric_rec.ops import (
    Adjacency,
    dense,
    dropout,
    dropout_mask,
    spmm,
    top_k,
)
from torch_geometric_rec.ops.balance import empty_rows
from torch_geometric_rec.ops.rows import tanh, tap_rows


def gradients(out, *inputs):
    return torch.autograd.grad(out.sin().sum(), inputs)


@pytest.mark.parametrize('heavy_first', [True, False])
@pytest.mark.parametrize('threads', [2, 5])
def test_balanced_product(monkeypatch, heavy_first, threads):
    monkeypatch.setattr(torch, 'get_num_threads', lambda: threads)
    target = (torch.rand(40_000) ** 3 * 300).long()
    target = target if heavy_first else 299 - target
    source = torch.randint(200, (40_000,))
    graph = Adjacency(torch.stack([source, target]), (200, 300))
    if threads == 2:
        before, after = empty_rows(graph.matrix().csr().ptr, 256)
        assert (before > 0, after > 0) == (heavy_first, not heavy_first)
    x = torch.randn(200, 256).double().requires_grad_()
    out = spmm(graph, x).add_(1)
    expected = torch.ones_like(out).index_add(0, target, x[source])
    assert_close(out, expected)
    assert_close(gradients(out, x), gradients(expected, x))


def test_inner_product(monkeypatch):
    monkeypatch.setattr(dense, '_PREFER_ONEDNN', True)
    a, b = (torch.randn(8192, n).div(30).requires_grad_() for n in (48, 32))
    out = dense.inner(a, b)
    assert 'Inner' in out.grad_fn.name()
    assert_close(out, a.T @ b)
    assert_close(gradients(out, a, b), gradients(a.T @ b, a, b))


def test_tanh():
    x = torch.linspace(-60, 60, 2**16).requires_grad_()
    assert_close(tanh(x), x.tanh(), atol=3e-7, rtol=0)
    assert_close(gradients(tanh(x), x), gradients(x.tanh(), x))


def test_tapped_rows():
    x, rows = (
        torch.randn(6, 3).double().requires_grad_(),
        torch.tensor([4, 1, 4]),
    )

    def both(x):
        x, own = tap_rows(x, rows)
        return x.sin(), own.cos()

    assert_close(both(x), (x.sin(), x[rows].cos()))
    assert torch.autograd.gradcheck(both, x)
    assert torch.autograd.gradgradcheck(both, x)


def test_large_masks_are_seeded_and_uncorrelated():
    first, second = (dropout_mask([300, 4099], 0.3) for _ in range(2))
    torch.manual_seed(0)
    assert torch.equal(dropout_mask([300, 4099], 0.3), first)
    flat = first.flatten()
    for other in (second.flatten(), *(flat.roll(n) for n in (1, 4, 4096))):
        assert abs((flat & other).float().mean() - 0.49) < 0.003


def test_dropout_gradient():
    x = (torch.rand(5000) + 1).requires_grad_()
    out = dropout(x, 0.25)
    assert_close(torch.autograd.grad(out.sum(), x)[0], (out != 0) / 0.75)


@pytest.mark.parametrize('options', [{}, {'dropout': 0.3, 'bias': False}])
def test_ngcf_in_blocks_with_borrowed_weights(monkeypatch, options):
    monkeypatch.setattr('torch_geometric_rec.ops.bi_interaction._BLOCK_SIZE', 1)
    conv = NGCFConv(4, 6, **options)
    x = torch.randn(1300, 4, requires_grad=True)
    edges = torch.randint(1300, (2, 3000))
    weights = {
        k: torch.randn_like(p).requires_grad_()
        for k, p in conv.named_parameters()
    }
    results = []
    for size in (2**20, 1):
        monkeypatch.setattr(
            'torch_geometric_rec.nn.conv.ngcf_conv._MIN_FUSED_SIZE', size
        )
        torch.manual_seed(1)
        out = torch.func.functional_call(conv, weights, (x, edges))
        results.append((out, gradients(out, x, *weights.values())))
    assert_close(*results, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize('p', [0.0, 0.3])
def test_kernels_ignore_the_default_device(p):
    conv, x = NGCFConv(64, 8, dropout=p), torch.randn(4096, 64)
    edges = torch.randint(4096, (2, 3000))
    results = []
    for default in ('cpu', 'meta'):
        torch.manual_seed(1)
        with torch.device(default):
            out = conv(x, edges.clone())
            results.append((out, top_k(out[:5], out, 3)))
    assert_close(*results)


@pytest.mark.parametrize('seed', range(12))
def test_top_k_in_groups_equals_a_sort(seed):
    torch.manual_seed(seed)
    num_keys, k = (
        int(torch.randint(200, 900, ())),
        int(torch.randint(1, 12, ())),
    )
    # Whole numbers tie, and the first query keeps only three keys.
    query = torch.randint(-3, 4, (1100, 2)).float()
    key = torch.randint(-9, 10, (num_keys, 2)).float()
    banned = torch.rand(1100, num_keys) < 0.1
    banned[0, :-3] = True
    rows = torch.randperm(1100)
    score, index = top_k(query, key, k, banned.nonzero().T, rows)
    dense = (query @ key.T).masked_fill(banned, -torch.inf)[rows]
    assert torch.equal(score, dense.sort(descending=True).values[:, :k])
    found = index >= 0
    assert torch.equal(found, score.isfinite())
    assert torch.equal(dense.gather(1, index.abs())[found], score[found])
    assert (index.sort().values.diff() != 0)[found.all(dim=1)].all()
    key[seed * 37 % num_keys - 1] = torch.nan
    with pytest.raises(ValueError, match='NaN'):
        top_k(query, key, k)


@pytest.mark.filterwarnings('ignore:Sparse (CS|invariant)')
@pytest.mark.parametrize('form', ['plain', 'EdgeIndex', 'csr'])
def test_a_graph_is_sorted_once_until_it_changes(form):
    index, weight = torch.tensor([[0, 1, 0], [0, 1, 2]]), torch.ones(3)
    graph, sources = index, index[0]
    if form == 'EdgeIndex':
        graph = EdgeIndex(index)
    elif form == 'csr':
        graph = torch.sparse_csr_tensor(
            torch.arange(4), sources, torch.ones(3), (3, 3)
        )
        sources = graph.col_indices()

    def read():
        return Adjacency.of(graph, (3, 3), edge_weight=weight)

    x = torch.tensor([[1.0], [10], [100]])
    assert read().matrix() is read().matrix()
    sources.numpy()[2] = 2
    assert spmm(read(), x).view(-1).tolist() == [1, 10, 100]
    weight.numpy()[0] = 5
    assert spmm(read(), x).view(-1).tolist() == [5, 10, 100]

    kept = weakref.ref(read().matrix())
    graph = index = sources = None
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize('self_loops', [False, True])
@pytest.mark.parametrize('change', [None, 'weight', 'degree', 'subset'])
def test_one_sort_serves_both_ways_only_if_symmetric(
    either_path, self_loops, change
):
    pairs = torch.stack([torch.randint(6, (30,)), torch.randint(9, (30,))])
    graph, options = Adjacency(pairs, (6, 9)).undirected(), {}
    if change == 'weight':
        options['edge_weight'] = torch.rand(60)
    elif change == 'degree':
        options['degree'] = tuple(torch.rand(2, 15) + 1)
    elif change == 'subset':
        graph = graph.select_edges(torch.rand(60) < 0.5)
    conv, x = LRGCCFConv(self_loops=self_loops), torch.eye(15).requires_grad_()
    matrix, grad = conv(x, graph, **options), torch.randn(15, 15)
    assert torch.allclose(matrix, matrix.T) == (change is None)
    assert_close(torch.autograd.grad(matrix, x, grad)[0], matrix.T @ grad)
