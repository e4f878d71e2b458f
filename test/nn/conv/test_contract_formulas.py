"""All five layers against dense forms of their formulas."""

import pytest
import torch
from torch.testing import assert_close

from torch_geometric_rec.nn import (
    IGMCConv,
    SGNNConv,
)

from .contract import (
    WIDTH,
    Graph,
    assert_same_with_gradients,
    call,
    every,
    five,
    one_hop,
    run,
)

pytestmark = [
    pytest.mark.filterwarnings('ignore:Sparse (CS|invariant)'),
    pytest.mark.usefixtures('either_path'),
]


@every
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('weighted', [True, False])
def test_equals_dense_formula(layer, fuse, weighted, device):
    layer = layer.on(device)
    conv, x = layer.make().double(), layer.features()
    g = Graph(layer, weighted=weighted)
    conv.fuse = fuse
    inputs = [x, *conv.parameters()]
    if weighted:
        inputs.append(g.weight.requires_grad_())
    expected = layer.dense(conv, g, x, x)
    assert_same_with_gradients(run(conv, x, g), expected, inputs)


@one_hop
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('size', [(5, 8), (8, 5), (6, 6)])
def test_pairs_use_bipartite_degrees(layer, fuse, size, device):
    layer = layer.on(device)
    conv, g = layer.make().double(), Graph(layer, size, weighted=True)
    conv.fuse = fuse
    x = layer.features(size[0]), layer.features(size[1])
    inputs = [*x, g.weight.requires_grad_(), *conv.parameters()]
    expected = layer.dense(conv, g, *x)
    assert_same_with_gradients(run(conv, x, g), expected, inputs)


@five
def test_gradcheck(layer, device):
    layer = layer.on(device)
    conv, g = layer.make().double(), Graph(layer, weighted=True)

    def function(x, weight):
        return call(conv, x, g.index, g.type, weight)

    inputs = layer.features(), g.weight.requires_grad_()
    # A GPU's scattered sums come in any order.
    noise = {'nondet_tol': 0 if device == 'cpu' else 1e-12}
    assert torch.autograd.gradcheck(function, inputs, **noise)
    assert torch.autograd.gradgradcheck(
        function, inputs, fast_mode=True, **noise
    )


@five
@pytest.mark.parametrize('either_path', ['large'], indirect=True)
def test_fused_path_keeps_nothing_per_edge_and_channel(layer):
    conv, g = layer.make().double(), Graph(layer, (30, 30), num_edges=800)
    with torch.profiler.profile(record_shapes=True) as profile:
        run(conv, layer.features(30), g).sum().backward()
    shapes = [s for event in profile.events() for s in event.input_shapes]
    assert [800] in shapes
    assert not [s for s in shapes if len(s) > 1 and s[0] >= 800 and s[1] > 1]


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_targets_are_rows_of_the_full_result(layer, fuse, device):
    layer = layer.on(device)
    conv, g, x = (
        layer.make().double(),
        Graph(layer, weighted=True),
        layer.features(),
    )
    conv.fuse = fuse
    targets = torch.tensor([6, 2, 0, 2], device=device)
    inputs = [x, g.weight.requires_grad_(), *conv.parameters()]
    expected = layer.dense(conv, g, x, x)[targets]
    out = run(conv, x, g, targets=targets)
    assert_same_with_gradients(out, expected, inputs)
    assert run(conv, x, g, targets=targets[:0]).shape == (0, out.size(1))


@one_hop
def test_full_graph_degrees_make_a_sample_exact(layer, device):
    layer = layer.on(device)
    conv, g, x = layer.make().double(), Graph(layer), layer.features()
    expected = run(conv, x, g)[:3]
    degree = g.dense().sum(0), g.dense().sum(1)
    g.keep(g.index[1] < 3)
    kwargs = {} if layer.cls in (IGMCConv, SGNNConv) else {'degree': degree}
    assert_close(run(conv, x, g, **kwargs)[:3], expected)


@every
def test_batch_dimensions(layer):
    if layer.cls is SGNNConv:
        conv, factors, g = SGNNConv(), torch.randn(7, 3), Graph(layer)
        x = torch.randn(2, 7, WIDTH)
        out = conv(x, factors, g.index)
        assert_close(out[1], conv(x[1], factors, g.index))
    else:
        conv, g, x = layer.make(), Graph(layer), torch.randn(2, 7, WIDTH)
        assert_close(run(conv, x, g)[1], run(conv, x[1], g))


@every
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('num_nodes', [0, 3])
def test_empty_graphs(layer, fuse, num_nodes, device):
    layer = layer.on(device)
    conv, x = layer.make().double(), layer.features(num_nodes)
    conv.fuse = fuse
    g = Graph(layer, (num_nodes, num_nodes), num_edges=0)
    expected = layer.dense(conv, g, x, x)
    assert_same_with_gradients(run(conv, x, g), expected, [x])


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_autocast_and_half_precision(layer, fuse, device):
    layer = layer.on(device)
    conv, x = layer.make(), torch.randn(7, WIDTH).to(device).requires_grad_()
    conv.fuse = fuse
    g = Graph(layer)
    expected = run(conv, x, g)
    with torch.autocast(device, torch.bfloat16):
        out = run(conv, x, g)
    out.sum().backward()
    assert x.grad.isfinite().all()
    half = run(conv.bfloat16(), x.bfloat16(), g)
    assert half.dtype == torch.bfloat16
    tolerance = 0.03 * float(expected.detach().abs().max())
    for low in (out, half):
        assert_close(low.float(), expected, rtol=0, atol=tolerance)
