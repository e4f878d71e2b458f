"""Everything on a second device, against the CPU.

`test_devices.py` runs this file in a process of its own. To see one check:
`pytest test/devices/checks.py -k NAME`.
"""

import copy
import itertools

import pandas as pd
import pytest
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_geometric.data import Batch, HeteroData
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE

from torch_geometric_rec import Recommender, loader, nn, ops, transforms
from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.training import evaluate, fit, fit_blend, get_recipe
from torch_geometric_rec.training.recipes import RECIPES
from torch_geometric_rec.training.trainer import Trainer

from .traffic import Traffic, tensors

if torch.cuda.is_available():
    DEVICE, simulation = torch.device('cuda', 0), None
else:
    from .simulator import DEVICE, Simulation

    simulation = Simulation()

# Small, and without dropout, which each device draws in its own way.
EMBEDDING = dict(embedding_dim=8, num_layers=2)
MODEL_ARGS = {
    'gc-mc': dict(hidden_channels=10, out_channels=4, dropout=0),
    'igmc': dict(num_layers=2, max_nodes_per_hop=3, dropout=0),
    'ngcf': dict(EMBEDDING, dropout=0, node_dropout=0),
    'lr-gccf': EMBEDDING,
    'sgnn': dict(EMBEDDING, factor_dim=4),
    'lightgcn': EMBEDDING,
}
TRAINED = [name for name, recipe in RECIPES.items() if recipe.epochs > 0]
every = pytest.mark.parametrize('name', RECIPES)
sampling = pytest.mark.skipif(
    not (WITH_PYG_LIB or WITH_TORCH_SPARSE), reason='needs the extra [sparse]'
)


@pytest.fixture(autouse=True)
def second_device():
    with simulation or torch.cuda.device(DEVICE):
        yield


@pytest.fixture
def data():
    return SyntheticRatings(30, 24, 240, num_tastes=3)[0]


def moved(value, device=DEVICE):
    return copy.deepcopy(value).to(device)


def assert_same(out, expected):
    assert_close(
        tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), out),
        expected,
        rtol=1e-3,
        atol=1e-4,
    )


def compare(function, *args):
    """Calls it on both devices. Its tensors must follow the arguments."""
    outs = []
    for device in (torch.device('cpu'), DEVICE):
        torch.manual_seed(0)
        out = function(*[moved(arg, device) for arg in args])
        out = tree_map_only((Batch, HeteroData), lambda x: x.to_dict(), out)
        outs.append(tensors(out))
        assert {x.device for x in outs[-1]} == {device}
    assert_same(outs[1], outs[0])


def with_gradients(out, *inputs):
    return out, torch.autograd.grad(out.sin().sum(), inputs)


def settings(name, **changes):
    out = dict(model_args=MODEL_ARGS.get(name, {}))
    if name in TRAINED:
        out.update(epochs=1, max_steps=1, eval_every=1)
    if getattr(RECIPES[name], 'warm_start', None) is not None:
        out.update(warm_start=None)
    return {**out, **changes}


def built(name, data, **changes):
    recipe = get_recipe(name, **settings(name, **changes))
    model = recipe.build(data)
    recipe.initialize(model, model.prepare(data))
    return model, recipe


def test_the_device_is_as_strict_as_a_gpu():
    x = torch.ones(3, device=DEVICE)
    with pytest.raises(TypeError, match='numpy'):
        x.numpy()
    with pytest.raises(RuntimeError, match='cpu'):
        x + torch.ones(3)
    with pytest.raises(RuntimeError, match='cpu'):
        torch.ones(3)[x.long()]
    with Traffic() as traffic:
        assert (x[torch.tensor([0, 1])] + torch.tensor(1)).sum().item() == 4
        x.nonzero().cpu()
    assert traffic.waits.total() == 4
    assert traffic.transfers == [2, 3]


@pytest.mark.parametrize('num_edges', [0, 20, 90])
def test_operators(num_edges):
    def function(x, index, weight):
        x, weight = x.requires_grad_(), weight.requires_grad_()
        adjacency = ops.Adjacency(index, (8, 8), edge_weight=weight)
        return (
            with_gradients(ops.spmm(adjacency, x), x, weight),
            with_gradients(ops.pair_dot(x, x.cos(), index), x),
            ops.top_k(x, x.cos(), 9, exclude=index, rows=[3, 1]),
            adjacency.select_sources(x[:, 0] > 0).degree(),
            (ops.dropout(x, 0.5) * ops.dropout_mask([4], 0.5, x.device)) * 0,
        )

    index = torch.randint(8, (2, num_edges))
    compare(function, torch.randn(8, 4), index, torch.rand(num_edges))


@pytest.mark.parametrize('fuse', [True, False])
@pytest.mark.parametrize(
    'conv',
    [
        nn.GCMCConv(4, 6, 3),
        nn.IGMCConv(4, 6, 3, aggr='mean'),
        nn.NGCFConv(4, 6),
        nn.LRGCCFConv(4, 6, num_layers=2, residual=True),
        nn.SGNNConv(),
    ],
    ids=lambda conv: type(conv).__name__,
)
def test_layers(conv, fuse, either_path):
    def function(conv, x, index, targets):
        conv.fuse, args = fuse, (x.requires_grad_(), index)
        if isinstance(conv, nn.SGNNConv):
            args = (x, x.sin(), index)
        elif hasattr(conv, 'num_relations'):
            args = (x, index, index.sum(0) % 3)
        out = conv(*args)[targets] + conv(*args, targets=targets)
        return with_gradients(out, x, *conv.parameters())

    index, targets = torch.randint(8, (2, 20)), torch.tensor([5, 0])
    compare(function, conv, torch.randn(8, 4), index, targets)


@pytest.mark.parametrize(
    'transform',
    [
        transforms.BinRatings(2),
        transforms.ColdStart(3, 1),
        transforms.InteractionSplit(),
        transforms.InteractionSplit(method='last'),
        transforms.InteractionSplit(method='time'),
        transforms.InteractionSplit(method='user'),
        transforms.KCore(6),
        transforms.Sparsify(0.5),
        transforms.ToImplicit(3),
    ],
    ids=repr,
)
@pytest.mark.parametrize('held_out', [True, False])
def test_transforms(transform, held_out, data):
    if not held_out:
        for key in [key for key in data[RATES].keys() if 'label' in key]:
            del data[RATES][key]
    compare(transform, data)


@pytest.mark.parametrize('way', ['edge', 'user', 'distinct_user', 'sqrt'])
def test_triple_loader(way, data):
    compare(lambda data: list(loader.TripleLoader(data, 150, way)), data)


def test_other_loaders(data):
    def subgraphs(data):
        return next(iter(loader.EnclosingSubgraphLoader(data, shuffle=True)))

    compare(subgraphs, data)
    compare(lambda data: subgraphs(data)[3].to_dict(), data)
    compare(lambda data: list(loader.RatingLoader(data, 150)), data)
    compare(lambda d: loader.NegativeSampler(d)(d[RATES].edge_index[0]), data)


def variant(name, marks=(), **changes):
    words = '-'.join([name, *map(str, tree_leaves(changes))])
    args = {**MODEL_ARGS.get(name, {}), **changes.pop('model_args', {})}
    return pytest.param(
        name, dict(changes, model_args=args), id=words, marks=marks
    )


@pytest.mark.parametrize(
    ('name', 'changes'),
    [
        *map(variant, TRAINED),
        variant('gc-mc', batch_size=8, arr=1.0, error_weight=1.0),
        variant('gc-mc', model_args={'side': 'features'}),
        variant('igmc', features=True),
        variant('lightgcn', objective='softmax', batch_size=200),
        variant('lightgcn', objective='bpr', penalize='input', penalty=0.1),
        variant('gc-mc', model_args={'side': 'graphs'}),
        variant('sgnn', model_args={'variant': 'rm'}),
        variant('gc-mc', sampling, num_neighbors=-1, batch_size=8),
        variant('ngcf', sampling, num_neighbors=-1),
    ],
)
def test_losses_and_gradients(name, changes, data):
    def function(model, data):
        graph = recipe.training_graph(model, model.prepare(data))
        batch = next(iter(recipe.loader(graph)))
        loss = recipe.loss(model.train(), graph, batch)
        return with_gradients(loss, *model.parameters())

    data['user', 'similar_to', 'user'].edge_index = torch.randint(30, (2, 40))
    model, recipe = built(name, data, **changes)
    compare(function, model, data)


@every
def test_fit_resume_and_evaluate(name, data, tmp_path):
    def train(callback=None):
        torch.manual_seed(0)
        model = recipe.build(there)
        options = dict(callback=callback, checkpoint=tmp_path, progress=False)
        return model, fit(model, there, there, recipe, seed=0, **options)

    def interrupt(model, record):
        if record['epoch'] == 2:
            raise InterruptedError

    # With the recipe's own dropout and warm start.
    recipe, there = get_recipe(name), moved(data)
    if name in TRAINED:
        recipe = recipe.replace(epochs=2, max_steps=1)
        if start := getattr(recipe, 'warm_start', None):
            start = start.replace(epochs=min(start.epochs, 1), max_steps=1)
            recipe = recipe.replace(warm_start=start)
        with pytest.raises(InterruptedError):
            train(interrupt)
    model, history = train()
    assert len(history.records) == recipe.epochs
    assert all(p.device == DEVICE for p in model.parameters())
    here, pairs = moved(model, 'cpu'), data[RATES].edge_label_index
    assert_same(model(there, moved(pairs)), here(data, pairs))
    # Ties between scores may fall either way.
    expected = pytest.approx(evaluate(here, data), abs=0.05)
    assert evaluate(model, there) == expected


@pytest.mark.parametrize('names', [('mf', 'lightgcn'), ('bias', 'gc-mc')])
def test_blends(names, data):
    def function(models, data):
        pairs = data[RATES].edge_label_index
        blend = fit_blend(list(models), data)
        even = type(blend)(list(models)).eval()
        return [(*b.buffers(), b(data, pairs)) for b in (blend, even)]

    compare(
        function, torch.nn.ModuleList(built(n, data)[0] for n in names), data
    )


def answers(rec, data):
    new = pd.DataFrame({'user': [0, 99], 'item': [1, 2], 'rating': [5, 4]})
    calls = {
        'recommend': lambda: rec.recommend([0, 1], 3, deny=[2]),
        'allow': lambda: rec.recommend([0], 3, allow=[3, 4, 5, 6]),
        'fallback': lambda: rec.recommend([0, 77], 3, fallback='popularity'),
        'predict': lambda: rec.predict([0, 77], [1, 2], fallback='popularity'),
        'recommend_for': lambda: rec.recommend_for([1, 2], [5, 4], 3),
        'no history': lambda: rec.recommend_for([], [], 3),
        'similar_items': lambda: rec.similar_items([1], 3),
        'explain': lambda: rec.explain(0, 1, 3),
        'user_embeddings': lambda: rec.user_embeddings([0, 1]),
        'item_embeddings': lambda: rec.item_embeddings(),
        'add_interactions': lambda: rec.add_interactions(new).predict(99, 1),
    }
    out = {}
    for name, call in calls.items():
        try:
            rows = pd.DataFrame(call())
        except NotImplementedError as error:
            assert 'does not support' in str(error)
        else:
            # Items of equal score may come in any order.
            rows = rows.drop(columns='item', errors='ignore')
            out[name] = torch.tensor(rows.to_numpy(float))
    return out


@every
def test_recommender(name, data, tmp_path):
    there = moved(data)
    rec = Recommender(name, **settings(name))
    rec.fit(there, progress=False).save(tmp_path / 'model')
    assert all(p.device == DEVICE for p in rec.model.parameters())
    here = Recommender.load(tmp_path / 'model')
    back = Recommender.load(tmp_path / 'model').to(DEVICE)
    assert_same(back.predict([0], [1]), here.predict([0], [1]))
    metrics = pytest.approx(here.evaluate(there), abs=0.05)
    assert rec.evaluate(data) == metrics
    assert_same(answers(rec, there), answers(here, data))


@pytest.mark.parametrize(
    ('name', 'changes', 'max_waits'),
    [
        ('gc-mc', {'batch_size': None}, 2),
        ('gc-mc', {}, 10),
        ('igmc', {}, 14),
        ('ngcf', {}, 7),
        ('lr-gccf', {}, 9),
        ('sgnn', {}, 8),
        ('lightgcn', {}, 7),
        ('lightgcn', {'num_shared_negatives': 4}, 11),
        ('mf', {}, 7),
        pytest.param('lr-gccf', {'num_neighbors': 2}, 19, marks=sampling),
    ],
)
def test_a_step_leaves_the_graph_in_place(name, changes, max_waits):
    data = moved(SyntheticRatings(100, 100, 4000)[0])
    model, recipe = built(name, data, **{'batch_size': 16, **changes})
    trainer = Trainer(model.train(), model.prepare(data), recipe)
    # An epoch may have one batch only. The first step sorts the graph.
    batches = itertools.chain(trainer.loader, trainer.loader)
    trainer._step(next(batches))
    with Traffic() as traffic:
        trainer._step(next(batches))
    num_edges = data[RATES].num_edges
    assert max(traffic.transfers, default=0) < num_edges
    assert max(traffic.sorts, default=0) < num_edges
    if simulation:  # The limits were not measured on a GPU.
        assert traffic.waits.total() <= max_waits, traffic.waits
