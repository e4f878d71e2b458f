"""One suite for all five layers, against dense forms of the formulas."""

import copy
import dataclasses
import pickle
from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.data import HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import HeteroConv, MessagePassing, Sequential, to_hetero
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

from torch_geometric_rec.nn import (
    GCMCConv,
    IGMCConv,
    LRGCCFConv,
    NGCFConv,
    SGNNConv,
)
from torch_geometric_rec.ops import Adjacency

pytestmark = [
    pytest.mark.filterwarnings('ignore:Sparse (CS|invariant)'),
    pytest.mark.usefixtures('either_path'),
]
WIDTH = 4


def power(degree, exponent):
    return torch.where(degree > 0, degree.clamp(min=1e-9) ** exponent, 0)


def scales(a, normalization, extra=0):
    """Factors for the rows and the columns of a [targets, sources] matrix."""
    rows, cols = a.sum(1) + extra, a.sum(0) + extra
    exponents = {'symmetric': (-0.5, -0.5), 'left': (-1, 0), 'none': (0, 0)}
    row, col = exponents[normalization]
    return (
        power(rows, row) if row else torch.ones_like(rows),
        power(cols, col) if col else torch.ones_like(cols),
    )


def smooth(a, x_src, x_dst, normalization, loops):
    row, col = scales(a, normalization, extra=loops == 'before')
    out = (row[:, None] * a * col) @ x_src
    if loops == 'before' and normalization != 'none':
        return out + x_dst / (a.sum(1, keepdim=True) + 1)
    return out if loops == 'none' else out + x_dst


def dense_gcmc(conv, g, x_src, x_dst):
    row, col = scales(g.dense(), conv.normalization)
    blocks = conv.weight.chunk(conv.num_relations, dim=1)
    outs = []
    for r, block in enumerate(blocks):
        weight = sum(blocks[: r + 1]) if conv.ordinal else block
        outs.append((row[:, None] * g.dense(r) * col) @ x_src @ weight)
    out = torch.cat(outs, dim=1) if conv.accum == 'stack' else sum(outs)
    return out if conv.bias is None else out + conv.bias


def dense_igmc(conv, g, x_src, x_dst):
    out = 0 if conv.root is None else x_dst @ conv.root + conv.bias
    bases = conv.weight.chunk(conv.num_bases, dim=1)
    for r in range(conv.num_relations):
        a = g.dense(r)
        if conv.aggr == 'mean':
            count = g.dense(r, weighted=False).sum(1, keepdim=True)
            a = a / count.clamp(min=1)
        weight = sum(c * basis for c, basis in zip(conv.comp[r], bases))
        out = out + a @ x_src @ weight
    return out


def dense_ngcf(conv, g, x_src, x_dst):
    mixed = smooth(g.dense(), x_src, x_dst, conv.normalization, conv.self_loops)
    w1, w2 = conv.weight_sum, conv.weight_product
    if conv.variant == 'paper':
        return F.leaky_relu((mixed + x_dst) @ w1 + (mixed * x_dst) @ w2, 0.2)
    first = F.leaky_relu(mixed @ w1 + conv.bias[0], 0.2)
    return first + F.leaky_relu((mixed * x_dst) @ w2 + conv.bias[1], 0.2)


def dense_lr_gccf(conv, g, x_src, x_dst):
    loops = 'before' if conv.self_loops else 'none'
    outs = [x_dst]
    for hop in range(conv.num_layers):
        x_src = smooth(g.dense(), x_src, outs[-1], 'symmetric', loops)
        if conv.in_channels is not None:
            x_src = x_src @ conv.lins[hop].weight.T
        outs.append(x_src)
    return torch.cat(outs, dim=1) if conv.residual else outs[-1]


def dense_sgnn(conv, g, x_src, x_dst):
    return (g.dense() * (x_dst.sin() @ x_src.sin().T)) @ x_src


@dataclasses.dataclass
class Case:
    cls: type
    dense: Callable
    args: tuple
    options: dict

    def make(self, in_channels=WIDTH, **kwargs):
        args = (in_channels, *self.args) if self.args else ()
        return self.cls(*args, **{**self.options, **kwargs})

    @property
    def num_types(self):
        return self.args[1] if len(self.args) > 1 else 0


def case(cls, dense, *args, **options):
    words = [*map(str, args), *(f'{k}={v}' for k, v in options.items())]
    name = '-'.join([cls.__name__, *words])
    return pytest.param(Case(cls, dense, args, options), id=name)


FIVE = [
    case(GCMCConv, dense_gcmc, 6, 3),
    case(IGMCConv, dense_igmc, 6, 3),
    case(NGCFConv, dense_ngcf, 6),
    case(LRGCCFConv, dense_lr_gccf, 6),
    case(SGNNConv, dense_sgnn),
]
ONE_HOP = FIVE + [
    case(GCMCConv, dense_gcmc, 5, 3, accum='sum', normalization='symmetric'),
    case(GCMCConv, dense_gcmc, 5, 3, accum='sum', ordinal=False, bias=True),
    case(GCMCConv, dense_gcmc, 6, 3, ordinal=True, normalization='none'),
    case(IGMCConv, dense_igmc, 6, 3, aggr='mean'),
    case(IGMCConv, dense_igmc, 2, 3, aggr='mean'),
    case(IGMCConv, dense_igmc, 2, 3, root_weight=False, bias=False),
    case(IGMCConv, dense_igmc, 3, 9, num_bases=2),
    case(IGMCConv, dense_igmc, 3, 9, num_bases=2, aggr='mean'),
    case(NGCFConv, dense_ngcf, 6, variant='paper'),
    case(NGCFConv, dense_ngcf, 6, self_loops='after'),
    case(NGCFConv, dense_ngcf, 6, self_loops='none'),
    case(NGCFConv, dense_ngcf, 6, normalization='none'),
    case(LRGCCFConv, dense_lr_gccf, residual=True),
    case(LRGCCFConv, dense_lr_gccf, self_loops=False),
]
ALL = ONE_HOP + [
    case(LRGCCFConv, dense_lr_gccf, num_layers=3),
    case(LRGCCFConv, dense_lr_gccf, 5, num_layers=2, residual=True),
]
five = pytest.mark.parametrize('layer', FIVE)
one_hop = pytest.mark.parametrize('layer', ONE_HOP)
every = pytest.mark.parametrize('layer', ALL)
torch_sparse = pytest.mark.skipif(
    not WITH_TORCH_SPARSE, reason='needs the extra [sparse]'
)


class Graph:
    """Random edges with a repeat and a loop; the last nodes are isolated."""

    def __init__(self, layer, size=(7, 7), num_edges=20, weighted=False):
        self.size = size
        self.index = torch.stack(
            [torch.randint(max(n - 1, 1), (num_edges,)) for n in size]
        )
        self.index[:, :2] = 0
        self.type = None
        if layer.num_types:
            self.type = torch.randint(layer.num_types, (num_edges,))
        self.weight = torch.rand(num_edges).double() + 0.5 if weighted else None

    def dense(self, relation=None, weighted=True):
        value = torch.ones(self.index.size(1)).double()
        if weighted and self.weight is not None:
            value = self.weight
        if relation is not None:
            value = value * (self.type == relation)
        out = torch.zeros(self.size[::-1]).double()
        return out.index_put((self.index[1], self.index[0]), value, True)

    def keep(self, index):
        self.index = self.index[:, index]
        self.type = None if self.type is None else self.type[index]
        self.weight = None if self.weight is None else self.weight[index]

    def coalesce(self):
        key = (self.index[1] * self.size[0] + self.index[0]).tolist()
        self.keep([key.index(value) for value in sorted(set(key))])

    def sparse_tensor(self, value=None):
        """Also sorts the edges as it stores them, and keeps the repeats."""
        order = (self.index[1] * self.size[0] + self.index[0]).argsort()
        self.keep(order)
        return SparseTensor(
            row=self.index[1],
            col=self.index[0],
            value=None if value is None else value[order],
            sparse_sizes=self.size[::-1],
        )


def call(conv, x, edges, edge_type=None, edge_weight=None, **kwargs):
    if isinstance(conv, SGNNConv):
        factors = tuple(v.sin() for v in x) if isinstance(x, tuple) else x.sin()
        return conv(x, factors, edges, edge_weight, **kwargs)
    if isinstance(conv, (GCMCConv, IGMCConv)):
        return conv(x, edges, edge_type, edge_weight, **kwargs)
    return conv(x, edges, edge_weight, **kwargs)


def run(conv, x, g, **kwargs):
    return call(conv, x, g.index, g.type, g.weight, **kwargs)


def features(num_nodes=7):
    return torch.randn(num_nodes, WIDTH).double().requires_grad_()


def assert_same_with_gradients(out, expected, inputs):
    assert_close(out, expected)
    direction = torch.randn_like(out)
    grads = [
        torch.autograd.grad(
            y, inputs, direction, retain_graph=True, materialize_grads=True
        )
        for y in (out, expected)
    ]
    assert_close(*grads)


class Model(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index, edge_type=None):
        return call(self.conv, x, edge_index, edge_type)


@every
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('weighted', [True, False])
def test_equals_dense_formula(layer, fuse, weighted):
    conv, g, x = (
        layer.make().double(),
        Graph(layer, weighted=weighted),
        features(),
    )
    conv.fuse = fuse
    inputs = [x, *conv.parameters()]
    if weighted:
        inputs.append(g.weight.requires_grad_())
    expected = layer.dense(conv, g, x, x)
    assert_same_with_gradients(run(conv, x, g), expected, inputs)


@one_hop
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('size', [(5, 8), (8, 5), (6, 6)])
def test_pairs_use_bipartite_degrees(layer, fuse, size):
    conv, g = layer.make().double(), Graph(layer, size, weighted=True)
    conv.fuse = fuse
    x = features(size[0]), features(size[1])
    inputs = [*x, g.weight.requires_grad_(), *conv.parameters()]
    expected = layer.dense(conv, g, *x)
    assert_same_with_gradients(run(conv, x, g), expected, inputs)


@five
def test_gradcheck(layer):
    conv, g = layer.make().double(), Graph(layer, weighted=True)

    def function(x, weight):
        return call(conv, x, g.index, g.type, weight)

    inputs = features(), g.weight.requires_grad_()
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@every
def test_path_choice(layer, monkeypatch):
    conv, g, x = layer.make().double(), Graph(layer), features()
    assert isinstance(conv, MessagePassing)
    calls = []
    message = conv.message

    def counting(**kwargs):
        calls.append(1)
        return message(**kwargs)

    monkeypatch.setattr(conv, 'message', counting)
    fused = run(conv, x, g)
    assert not calls
    conv.fuse = False
    assert_close(run(conv, x, g), fused)
    assert calls


@five
@pytest.mark.parametrize(
    'stage', ['message', 'aggregate', 'message_and_aggregate', 'propagate']
)
def test_hooks(layer, stage):
    conv, g, x = layer.make().double(), Graph(layer), features()
    plain, seen = run(conv, x, g), []
    handle = getattr(conv, f'register_{stage}_forward_pre_hook')(
        lambda module, inputs: seen.append(inputs)
    )
    assert_close(run(conv, x, g), plain)
    assert len(seen) == 1
    handle.remove()
    getattr(conv, f'register_{stage}_forward_hook')(lambda m, i, out: 2 * out)
    assert not torch.allclose(run(conv, x, g), plain)


@five
@pytest.mark.parametrize('either_path', ['large'], indirect=True)
def test_fused_path_keeps_nothing_per_edge_and_channel(layer):
    conv, g = layer.make().double(), Graph(layer, (30, 30), num_edges=800)
    with torch.profiler.profile(record_shapes=True) as profile:
        run(conv, features(30), g).sum().backward()
    shapes = [s for event in profile.events() for s in event.input_shapes]
    assert [800] in shapes
    assert not [s for s in shapes if len(s) > 1 and s[0] >= 800 and s[1] > 1]


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_graph_formats(layer, fuse):
    conv, x = layer.make().double(), features()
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
    conv, x = layer.make().double(), features()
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
    conv, x = layer.make().double(), (features(5), features(8))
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
@pytest.mark.parametrize('fuse', [True, False])
def test_targets_are_rows_of_the_full_result(layer, fuse):
    conv, g, x = layer.make().double(), Graph(layer, weighted=True), features()
    conv.fuse = fuse
    targets = torch.tensor([6, 2, 0, 2])
    inputs = [x, g.weight.requires_grad_(), *conv.parameters()]
    expected = layer.dense(conv, g, x, x)[targets]
    out = run(conv, x, g, targets=targets)
    assert_same_with_gradients(out, expected, inputs)
    assert run(conv, x, g, targets=targets[:0]).shape == (0, out.size(1))


@one_hop
def test_full_graph_degrees_make_a_sample_exact(layer):
    conv, g, x = layer.make().double(), Graph(layer), features()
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
def test_graphs_never_go_stale(layer):
    conv, g, x = layer.make().double(), Graph(layer, weighted=True), features()
    adjacency = Adjacency(g.index, g.size, g.type, g.weight)
    before = run(conv, x, g)
    g.index[0] = g.index[0].roll(1)
    g.weight *= torch.rand(20)
    assert_close(run(conv, x, g), layer.dense(conv, g, x, x))
    assert_close(call(conv, x, adjacency), before)


@five
def test_one_adjacency_serves_every_mode(layer):
    conv, g, x = layer.make(), Graph(layer), features()
    adjacency = Adjacency(g.index, g.size, g.type)
    with torch.inference_mode():
        call(conv, x.float(), adjacency)
    conv.fuse = False
    call(conv, x.float(), adjacency).sum().backward()
    conv.double().fuse = True
    expected = layer.dense(conv, g, x, x)
    assert_close(call(conv, x, adjacency), expected, rtol=1e-12, atol=1e-12)


@five
def test_learned_weights_in_an_adjacency(layer):
    conv, g, x = layer.make().double(), Graph(layer, weighted=True), features()
    adjacency = Adjacency(g.index, g.size, g.type, g.weight.requires_grad_())
    for _ in range(2):
        out, expected = call(conv, x, adjacency), layer.dense(conv, g, x, x)
        assert_same_with_gradients(out, expected, [g.weight])
        g.weight.data += torch.rand(20)


@every
@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize('num_nodes', [0, 3])
def test_empty_graphs(layer, fuse, num_nodes):
    conv, x = layer.make().double(), features(num_nodes)
    conv.fuse = fuse
    g = Graph(layer, (num_nodes, num_nodes), num_edges=0)
    expected = layer.dense(conv, g, x, x)
    assert_same_with_gradients(run(conv, x, g), expected, [x])


@pytest.mark.parametrize('layer', FIVE[:4])
def test_lazy_channels(layer):
    conv, g, x = layer.make(-1), Graph(layer), torch.randn(7, WIDTH)
    untouched = pickle.loads(pickle.dumps(copy.deepcopy(conv)))
    untouched.load_state_dict(conv.state_dict())
    out = run(conv, x, g)
    untouched.load_state_dict(conv.state_dict())
    assert_close(run(untouched, x, g), out)
    expected = layer.dense(conv.double(), g, x.double(), x.double())
    assert_close(out, expected.float())
    assert out.abs().sum() > 0


@pytest.mark.parametrize('layer', FIVE[:4])
def test_reset_redraws_every_weight(layer):
    conv = layer.make()
    before = copy.deepcopy(conv.state_dict())
    conv.reset_parameters()
    assert before
    assert not any(
        torch.equal(v, before[k]) for k, v in conv.state_dict().items()
    )


@five
def test_copies(layer):
    conv, g, x = layer.make().double(), Graph(layer), features()
    adjacency = Adjacency(g.index, g.size, g.type)
    out = call(conv, x, adjacency)
    both = conv, adjacency
    for twin, graph in (copy.deepcopy(both), pickle.loads(pickle.dumps(both))):
        assert_close(call(twin, x, graph), out)


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_autocast_and_half_precision(layer, fuse):
    conv, x = layer.make(), torch.randn(7, WIDTH, requires_grad=True)
    conv.fuse = fuse
    g = Graph(layer)
    expected = run(conv, x, g)
    with torch.autocast('cpu', torch.bfloat16):
        out = run(conv, x, g)
    out.sum().backward()
    assert x.grad.isfinite().all()
    half = run(conv.bfloat16(), x.bfloat16(), g)
    assert half.dtype == torch.bfloat16
    tolerance = 0.03 * float(expected.detach().abs().max())
    for low in (out, half):
        assert_close(low.float(), expected, rtol=0, atol=tolerance)


@five
@pytest.mark.parametrize('prepared', [False, True])
def test_compiles_to_one_graph(layer, prepared):
    torch.compiler.reset()
    model, g, x = Model(layer.make().double()), Graph(layer), features()
    args = (g.index, g.type)
    if prepared:
        args = (Adjacency(g.index, g.size, g.type),)
    compiled = torch.compile(model, backend='aot_eager', fullgraph=True)
    inputs = [x, *model.parameters()]
    for _ in range(2):
        expected = layer.dense(model.conv, g, x, x)
        assert_same_with_gradients(compiled(x, *args), expected, inputs)
    assert torch._dynamo.explain(model)(x, *args).graph_break_count == 0
    if not prepared:
        with pytest.raises(IndexError, match='must lie in'):
            compiled(x, g.index + 5, g.type)


@every
def test_edge_masks_follow_the_callers_order(layer):
    conv, g, x = layer.make().double(), Graph(layer), features()
    expected = run(conv, x, g)
    mask = torch.ones(20).double()
    set_masks(conv, mask, g.index, apply_sigmoid=False)
    assert_close(run(conv, x, g), expected)
    if getattr(conv, 'num_layers', 1) == 1:
        mask[7] = 0
        changed = (run(conv, x, g) - expected).abs().sum(1) > 1e-9
        assert changed.nonzero().view(-1).tolist() == [g.index[1, 7]]


@five
def test_gnn_explainer(layer):
    g = Graph(layer)
    config = dict(mode='regression', task_level='node', return_type='raw')
    explainer = Explainer(
        Model(layer.make()),
        GNNExplainer(epochs=3),
        'model',
        config,
        edge_mask_type='object',
    )
    kwargs = {} if g.type is None else {'edge_type': g.type}
    mask = explainer(
        torch.randn(7, WIDTH), g.index, index=0, **kwargs
    ).edge_mask
    assert torch.equal(mask > 0, g.index[1] == 0)


class Untyped(Model):
    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


class Typed(Model):
    def forward(self, x, edge_index, edge_type):
        return self.conv(x, edge_index, edge_type)


class Factored(Model):
    def forward(self, x, factors, edge_index):
        return self.conv(x, factors, edge_index)


@five
def test_heterogeneous_graphs(layer):
    there, back = ('user', 'rates', 'item'), ('item', 'rated_by', 'user')
    g = Graph(layer, (5, 8))
    x = {'user': torch.randn(5, WIDTH), 'item': torch.randn(8, WIDTH)}
    edges = {there: g.index, back: g.index.flip(0)}
    if layer.cls is SGNNConv:
        wrapper, args = Factored, (x, {k: v.sin() for k, v in x.items()}, edges)
    elif g.type is None:
        wrapper, args = Untyped, (x, edges)
    else:
        wrapper, args = Typed, (x, edges, {there: g.type, back: g.type})

    shared = layer.make()
    joint = HeteroConv({there: shared, back: shared})(*args)
    model = to_hetero(wrapper(layer.make(-1)), (list(x), list(edges)))
    apart = model(*args)
    for (src, name, dst), index in edges.items():
        pair = x[src], x[dst]
        assert_close(joint[dst], call(shared, pair, index, g.type))
        twin = model.conv[f'{src}__{name}__{dst}']
        assert_close(apart[dst], call(twin, pair, index, g.type))


@five
def test_to_sparse_tensor_under_to_hetero(layer):
    """The transform gives a `SparseTensor` if it can, and else a CSR tensor."""
    there, back = ('user', 'rates', 'item'), ('item', 'rated_by', 'user')
    g, data = Graph(layer, (5, 8), weighted=not layer.num_types), HeteroData()
    g.coalesce()
    g.keep(torch.randperm(g.index.size(1)))
    data['user'].x, data['item'].x = features(5), features(8)
    for key, index in ((there, g.index), (back, g.index.flip(0))):
        data[key].edge_index = index
        data[key].edge_value = g.weight if g.type is None else g.type
    adj_t = ToSparseTensor('edge_value')(data).adj_t_dict
    assert isinstance(adj_t[there], SparseTensor) == WITH_TORCH_SPARSE

    x = data.x_dict
    wrapper, args = Untyped, (x, adj_t)
    if layer.cls is SGNNConv:
        wrapper, args = Factored, (x, {k: v.sin() for k, v in x.items()}, adj_t)
    model = to_hetero(wrapper(layer.make()), data.metadata()).double()
    out = model(*args)
    for (src, name, dst), index in data.edge_index_dict.items():
        twin, pair = model.conv[f'{src}__{name}__{dst}'], (x[src], x[dst])
        assert_close(out[dst], call(twin, pair, index, g.type, g.weight))


@five
def test_sequential(layer):
    conv, g, x = layer.make(), Graph(layer), torch.randn(7, WIDTH)
    header, args = 'x, edge_index', (x, g.index)
    if layer.cls is SGNNConv:
        header, args = 'x, factors, edge_index', (x, x.sin(), g.index)
    elif g.type is not None:
        header, args = 'x, edge_index, edge_type', (x, g.index, g.type)
    model = Sequential(header, [(conv, f'{header} -> x'), torch.nn.Tanh()])
    assert_close(model(*args), run(conv, x, g).tanh())


@every
@pytest.mark.parametrize('fuse', [True, False])
def test_bad_input(layer, fuse):
    conv, g, x = layer.make(), Graph(layer), torch.randn(7, WIDTH)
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
        call(conv, x, g.index, g.type, torch.ones(19))
    with pytest.raises(ValueError, match='disagree'):
        call(conv, x, Adjacency(g.index, (8, 8), g.type))
    with pytest.raises(ValueError, match='disagree'):
        run(conv, x, g, size=(7, 9))
    with pytest.raises(IndexError, match="'targets'"):
        run(conv, x, g, targets=torch.tensor([7]))
    if g.type is not None:
        for value in (-1, layer.num_types):
            with pytest.raises(IndexError, match="'edge_type' must lie"):
                call(conv, x, g.index, torch.full((20,), value))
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
