"""All five layers under torch's and PyG's tools."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import HeteroConv, MessagePassing, Sequential, to_hetero
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

from torch_geometric_rec.nn import (
    SGNNConv,
)
from torch_geometric_rec.ops import Adjacency

from .contract import (
    FIVE,
    WIDTH,
    Graph,
    Model,
    assert_same_with_gradients,
    call,
    every,
    five,
    run,
)

pytestmark = [
    pytest.mark.filterwarnings('ignore:Sparse (CS|invariant)'),
    pytest.mark.usefixtures('either_path'),
]


@every
def test_path_choice(layer, monkeypatch, device):
    layer = layer.on(device)
    conv, g, x = layer.make().double(), Graph(layer), layer.features()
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
    conv, g, x = layer.make().double(), Graph(layer), layer.features()
    plain, seen = run(conv, x, g), []
    handle = getattr(conv, f'register_{stage}_forward_pre_hook')(
        lambda module, inputs: seen.append(inputs)
    )
    assert_close(run(conv, x, g), plain)
    assert len(seen) == 1
    handle.remove()
    getattr(conv, f'register_{stage}_forward_hook')(lambda m, i, out: 2 * out)
    assert not torch.allclose(run(conv, x, g), plain)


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
def test_copies(layer, device):
    layer = layer.on(device)
    conv, g, x = layer.make().double(), Graph(layer), layer.features()
    adjacency = Adjacency(g.index, g.size, g.type)
    out = call(conv, x, adjacency)
    both = conv, adjacency
    for twin, graph in (copy.deepcopy(both), pickle.loads(pickle.dumps(both))):
        assert_close(call(twin, x, graph), out)


@five
@pytest.mark.parametrize('prepared', [False, True])
def test_compiles_to_one_graph(layer, prepared):
    torch.compiler.reset()
    model, g, x = Model(layer.make().double()), Graph(layer), layer.features()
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
def test_edge_masks_follow_the_callers_order(layer, device):
    layer = layer.on(device)
    conv, g, x = layer.make().double(), Graph(layer), layer.features()
    expected = run(conv, x, g)
    mask = torch.ones(20, device=device).double()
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
    data['user'].x, data['item'].x = layer.features(5), layer.features(8)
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
