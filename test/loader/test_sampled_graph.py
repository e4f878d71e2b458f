import pytest
import torch
import torch_geometric.typing as pyg
from torch.testing import assert_close

from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.loader import SampledGraph
from torch_geometric_rec.nn import GCMC, LRGCCF, NGCF, LightGCN
from torch_geometric_rec.training import evaluate, fit, get_recipe

needs_sampler = pytest.mark.skipif(
    not (pyg.WITH_TORCH_SPARSE or pyg.WITH_PYG_LIB),
    reason='needs the extra [sparse]',
)
pytestmark = pytest.mark.filterwarnings("ignore:Using 'NeighborSampler'")
LEVELS = [0.5, 1, 2, 3, 4, 5]
MODELS = {
    'lightgcn': lambda *size: LightGCN(*size, 8),
    'lr-gccf': lambda *size: LRGCCF(*size, 8, weights=True),
    'ngcf': lambda *size: NGCF(*size, 8, 2, dropout=0),
    'ngcf-paper': lambda *size: NGCF(*size, 8, dropout=0, variant='paper'),
    'gc-mc': lambda *size: GCMC(
        *size, LEVELS, 12, dropout=0, side='features', side_in_channels=(10, 10)
    ),
    'gc-mc-sum': lambda *size: GCMC(
        *size, LEVELS, 12, 8, 'sum', 'symmetric', dropout=0
    ),
}


@needs_sampler
@pytest.mark.parametrize('name', MODELS)
def test_unlimited_fan_out_equals_the_whole_graph(name):
    data = SyntheticRatings(600, 500, 1500)[0]
    model, pairs = (
        MODELS[name](600, 500).double(),
        data[RATES].edge_index[:, :7],
    )
    graph = SampledGraph(data, -1, chunk_size=97)
    assert len(graph.neighborhood(pairs[0].unique(), 3, True).node_id) < 900
    sampled, whole = model(graph, pairs), model(data, pairs)
    assert_close(sampled, whole)
    params = [*model.parameters()]
    assert_close(
        *(torch.autograd.grad(y.sum(), params) for y in (sampled, whole))
    )

    graph = SampledGraph(data, 1, chunk_size=97)
    model.eval()
    assert_close(model.get_embedding(graph), model.get_embedding(data))
    assert_close(model(graph, pairs), whole)


@needs_sampler
def test_a_small_fan_out_is_unbiased(synthetic):
    model, nodes = (
        LightGCN(120, 90, 4, 1, init=(1, 0.3)),
        torch.tensor([3, 150]),
    )
    graph = SampledGraph(synthetic, [2])
    assert graph.neighborhood(nodes, 1, True).adjacency.num_edges == 4
    draws = torch.stack([model.embed(graph, nodes) for _ in range(400)])
    assert draws.std(0).min() > 0.01
    assert_close(
        draws.mean(0), model.embed(graph.whole, nodes), atol=0.03, rtol=0
    )


@needs_sampler
@pytest.mark.parametrize('name', ['lightgcn', 'lr-gccf', 'ngcf', 'gc-mc'])
def test_fit_learns_from_samples(synthetic, name, monkeypatch):
    calls, neighborhood = [], SampledGraph.neighborhood
    monkeypatch.setattr(
        SampledGraph,
        'neighborhood',
        lambda *args: calls.append(1) or neighborhood(*args),
    )
    recipe = get_recipe(name, num_neighbors=10, epochs=8, batch_size=512)
    model = recipe.build(synthetic)
    fit(model, synthetic, recipe=recipe, progress=False)
    metrics = evaluate(model, synthetic)
    assert len(calls) >= 24
    if name == 'gc-mc':
        assert metrics['rmse'] < synthetic[RATES].edge_label.std()
    else:
        assert metrics['recall@20'] > 0.45


def test_a_missing_sampler_is_named(synthetic, monkeypatch):
    monkeypatch.setattr(pyg, 'WITH_TORCH_SPARSE', False)
    monkeypatch.setattr(pyg, 'WITH_PYG_LIB', False)
    with pytest.raises(ImportError, match="'torch-sparse' or 'pyg-lib'"):
        fit(LRGCCF(120, 90), synthetic, num_neighbors=3)


def test_other_models_refuse_a_fan_out(synthetic):
    with pytest.raises(ValueError, match="IGMC does not take 'num_neighbors'"):
        fit(get_recipe('igmc').build(synthetic), synthetic, num_neighbors=3)
