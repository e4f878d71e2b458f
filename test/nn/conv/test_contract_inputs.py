"""The graphs that all five layers take, and what they refuse."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex

from torch_geometric_rec.ops import Adjacency

from .contract import (
    FIVE,
    WIDTH,
    Graph,
    assert_same_with_gradients,
    call,
    every,
    five,
    one_hop,
    run,
    torch_sparse,
)

pytestmark = [
    pytest.mark.filterwarnings('ignore:Sparse (CS|invariant)'),
    pytest.mark.usefixtures('either_path'),
]


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_graph_formats(layer, fuse, device):
    layer = layer.on(device)
    conv, x = layer.make().double(), layer.features()
    conv.fuse = fuse
    g = Graph(layer, weighted=True)
    g.coalesce()
    expected = layer.dense(conv, g, x, x)
    by_target = EdgeIndex(g.index, sparse_size=g.size, sort_order='col')
    coo = torch.sparse_coo_tensor(g.index.flip(0), g.weight, g.size).coalesce()
    outs = [
        call(conv, x, g.index.int(), g.type, g.weight),
        call(conv, x, by_target, g.type, g.weight),
        call(conv, x, EdgeIndex(g.index), g.type, g.weight),
        call(conv, x, Adjacency(g.index, g.size, g.type, g.weight)),
        call(conv, x, Adjacency(g.index, g.size), g.type, g.weight),
        call(conv, x, coo, g.type),
        call(conv, x, coo.to_sparse_csr(), g.type),
    ]
    if g.type is None:
        outs.append(call(conv, x, coo.to_sparse_csc()))
    else:
        types = torch.sparse_coo_tensor(g.index.flip(0), g.type, g.size)
        outs.append(call(conv, x, types.coalesce(), None, g.weight))
    for out in outs:
        assert_close(out, expected)


@torch_sparse
@every
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('weighted', [True, False])
def test_sparse_tensor(layer, fuse, weighted):
    conv, x = layer.make().double(), layer.features()
    conv.fuse = fuse
    g = Graph(layer, weighted=weighted)
    inputs = [x, *conv.parameters()]
    if weighted:
        inputs.append(g.weight.requires_grad_())
    adj_t = g.sparse_tensor(g.weight)
    for graph in (adj_t, Adjacency(adj_t)):
        out, expected = call(conv, x, graph, g.type), layer.dense(conv, g, x, x)
        assert_same_with_gradients(out, expected, inputs)


@torch_sparse
@one_hop
@pytest.mark.parametrize('num_edges', [0, 20])
def test_bipartite_sparse_tensor(layer, num_edges):
    conv, x = layer.make().double(), (layer.features(5), layer.features(8))
    g = Graph(layer, (5, 8), num_edges, weighted=True)
    adj_t = g.sparse_tensor(g.type)  # Typed layers read their types from it.
    inputs = [*x, g.weight.requires_grad_(), *conv.parameters()]
    out, expected = (
        call(conv, x, adj_t, None, g.weight),
        layer.dense(conv, g, *x),
    )
    assert_same_with_gradients(out, expected, inputs)


@torch_sparse
@pytest.mark.parametrize('layer', FIVE[:2])
@pytest.mark.parametrize('dtype', [torch.uint8, torch.long, torch.float])
def test_sparse_tensor_of_types_with_one_hot_input(layer, dtype):
    conv, g = layer.make(7).double(), Graph(layer)
    adj_t, eye = g.sparse_tensor(g.type.to(dtype)), torch.eye(7).double()
    assert_close(conv(None, adj_t), layer.dense(conv, g, eye, eye))


@torch_sparse
@five
def test_bad_sparse_tensor(layer):
    conv, g, x = layer.make(), Graph(layer), torch.randn(7, WIDTH)
    with pytest.raises(ValueError, match="'adj_t' must be a matrix"):
        call(conv, x, g.sparse_tensor(torch.ones(20, 2)))
    with pytest.raises(ValueError, match='disagree'):
        call(conv, x[:6], g.sparse_tensor(), g.type)
    if g.type is not None:
        for adj_t in (g.sparse_tensor(), g.sparse_tensor().fill_value(1.0)):
            with pytest.raises(ValueError, match="needs an 'edge_type'"):
                conv(x, adj_t)
        with pytest.raises(ValueError, match='whole numbers'):
            conv(x, g.sparse_tensor(g.type + 0.5))


@every
def test_graphs_never_go_stale(layer, device):
    layer = layer.on(device)
    conv, g, x = (
        layer.make().double(),
        Graph(layer, weighted=True),
        layer.features(),
    )
    adjacency = Adjacency(g.index, g.size, g.type, g.weight)
    before = run(conv, x, g)
    g.index[0] = g.index[0].roll(1)
    g.weight *= torch.rand(20, device=device)
    assert_close(run(conv, x, g), layer.dense(conv, g, x, x))
    assert_close(call(conv, x, adjacency), before)


@five
def test_one_adjacency_serves_every_mode(layer, device):
    layer = layer.on(device)
    conv, g, x = layer.make(), Graph(layer), layer.features()
    adjacency = Adjacency(g.index, g.size, g.type)
    with torch.inference_mode():
        call(conv, x.float(), adjacency)
    conv.fuse = False
    call(conv, x.float(), adjacency).sum().backward()
    conv.double().fuse = True
    expected = layer.dense(conv, g, x, x)
    assert_close(call(conv, x, adjacency), expected, rtol=1e-12, atol=1e-12)


@five
def test_learned_weights_in_an_adjacency(layer, device):
    layer = layer.on(device)
    conv, g, x = (
        layer.make().double(),
        Graph(layer, weighted=True),
        layer.features(),
    )
    adjacency = Adjacency(g.index, g.size, g.type, g.weight.requires_grad_())
    for _ in range(2):
        out, expected = call(conv, x, adjacency), layer.dense(conv, g, x, x)
        assert_same_with_gradients(out, expected, [g.weight])
        g.weight.data += torch.rand(20, device=device)


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_bad_input(layer, fuse, device):
    layer = layer.on(device)
    conv, g, x = layer.make(), Graph(layer), layer.features().float()
    conv.fuse = fuse
    for row in range(2):
        for value in (-1, 7, 2**32):
            index = g.index.clone()
            index[row, 3] = value
            with pytest.raises(IndexError, match=rf'\[0, 7\) \(got {value}'):
                call(conv, x, index, g.type)
    with pytest.raises(TypeError, match='integers'):
        call(conv, x, g.index.float(), g.type)
    with pytest.raises(ValueError, match=r'\[2, num_edges\]'):
        call(conv, x, g.index.T, g.type)
    with pytest.raises(ValueError, match='one value per edge'):
        call(conv, x, g.index, g.type, torch.ones(19, device=device))
    with pytest.raises(ValueError, match='disagree'):
        call(conv, x, Adjacency(g.index, (8, 8), g.type))
    with pytest.raises(ValueError, match='disagree'):
        run(conv, x, g, size=(7, 9))
    with pytest.raises(IndexError, match="'targets'"):
        run(conv, x, g, targets=torch.tensor([7], device=device))
    if g.type is not None:
        for value in (-1, layer.num_types):
            with pytest.raises(IndexError, match="'edge_type' must lie"):
                call(conv, x, g.index, torch.full_like(g.type, value))
        with pytest.raises(ValueError, match='one value per edge'):
            call(conv, x, g.index, g.type[1:])
        with pytest.raises(TypeError, match='integers'):
            call(conv, x, g.index, g.type.float())
        with pytest.raises(ValueError, match="needs an 'edge_type'"):
            call(conv, x, g.index)


@pytest.mark.parametrize('layer', FIVE[:4])
def test_unknown_targets_are_refused(layer):
    g = Graph(layer, (5, 8))
    with pytest.raises(ValueError, match='target'):
        run(layer.make(), (torch.randn(5, WIDTH), None), g)


@five
@pytest.mark.parametrize(
    'option', [{'flow': 'target_to_source'}, {'aggr': 'max'}, {'node_dim': 0}]
)
def test_unsupported_options(layer, option):
    with pytest.raises(ValueError, match=f'does not support {[*option][0]}'):
        layer.make(**option)
