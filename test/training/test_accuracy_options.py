import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.data import RATES, PreparedGraph, interaction_graph
from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.loader import TripleLoader
from torch_geometric_rec.loader.negative_sampler import popular_items
from torch_geometric_rec.nn import (
    BiasBaseline,
    GraphFilter,
    LightGCN,
    Popularity,
    RankingBlend,
    SpectralEmbedding,
)
from torch_geometric_rec.training import evaluate, fit_blend, get_recipe


@pytest.mark.parametrize('batch_size', [40, 700, 3000])
def test_the_grouped_softmax_by_a_dense_formula(batch_size):
    graph = PreparedGraph(SyntheticRatings(1200, 5000, 9000)[0])
    settings = dict(num_shared_negatives=7, penalty=0.1, batch_size=batch_size)
    recipe = get_recipe('lightgcn', None, 'best', **settings)
    model = recipe.build(graph).double()
    user, item, _ = batch = next(iter(recipe.loader(graph)))
    span = 512 * -(-1200 // batch_size)
    torch.manual_seed(1)
    negatives = popular_items(graph, (-(-1200 // span), 7), 0.5)[user // span]
    torch.manual_seed(1)
    loss = recipe.loss(model, graph, batch)

    out, table = F.normalize(model.embed(graph)), model.embedding.weight
    items = 1200 + torch.cat([item[:, None], negatives], dim=1)
    logits = (out[user, None] * out[items]).sum(-1) / recipe.temperature
    penalty = table[torch.cat([user, items[:, 0]])].square().sum() / batch_size
    expected = F.cross_entropy(logits, torch.zeros_like(user)) + 0.1 * penalty
    assert_close(loss, expected)
    assert_close(*(torch.autograd.grad(y, table) for y in (loss, expected)))


def test_draws_follow_the_degrees():
    edges = torch.tensor([[0, 0, 0, 0, 1], [0, 1, 2, 3, 0]])
    graph = PreparedGraph(interaction_graph(edges, 2, 6))
    share = popular_items(graph, (20_000,), 2).bincount(minlength=6) / 20_000
    assert_close(
        share, torch.tensor([4, 1, 1, 1, 0, 0]) / 7, atol=0.015, rtol=0
    )
    (batch,) = TripleLoader(graph, 20_000, 'sqrt', num_negatives=4000)
    assert batch[0].float().mean() == pytest.approx(1 / 3, abs=0.015)


def test_the_popularity_prior_by_hand(tiny):
    model = LightGCN(2, 3, 2, 0, popularity_power=0.5).eval()
    rows = [[2.0, 0], [0, 1], [3, 4], [5, 0], [-7, 0]]
    model.embedding.weight.data = torch.tensor(rows)
    scores = model(tiny, torch.tensor([[0, 0, 0], [0, 1, 2]]))
    assert_close(scores, torch.tensor([1.2, 2 * 2**0.5, -2]))
    assert_close(model(tiny, torch.tensor([[0], [1]])), scores[1:2])


def test_the_spectral_start_already_ranks(synthetic):
    scores = [
        evaluate(model, synthetic)['recall@20']
        for model in (SpectralEmbedding(120, 90, 4), LightGCN(120, 90, 4, 0))
    ]
    assert scores[0] > 1.5 * scores[1]


@pytest.mark.parametrize('accum', ['stack', 'sum'])
def test_gcmc_regularisers(synthetic, accum):
    plain = get_recipe(
        'gc-mc', model_args={'accum': accum, 'hidden_channels': 10}
    )
    model = plain.build(synthetic).eval()
    graph, store = model.prepare(synthetic), synthetic[RATES]
    (batch,) = plain.loader(graph)
    extra = plain.replace(arr=3, error_weight=2).loss(model, graph, batch)
    extra = extra - plain.loss(model, graph, batch)
    weights = torch.stack(model.conv.weight.chunk(5, dim=1))
    weights = weights.cumsum(0) if accum == 'sum' else weights
    arr = (weights[1:] - weights[:-1]).square().sum()
    error = F.mse_loss(model(synthetic, store.edge_index), store.rating)
    assert_close(extra, 3 * arr / 2160 + 2 * error / store.rating.var(False))


def test_a_rating_blend_finds_planted_weights(synthetic):
    models = [BiasBaseline(synthetic.rating_levels, p) for p in (0.1, 1000)]
    store = synthetic[RATES]
    first, second = (m(synthetic, store.edge_label_index) for m in models)
    store.edge_label = 0.3 * first + 0.7 * second
    blend = fit_blend(models, synthetic)
    assert_close(blend.weights, torch.tensor([0.3, 0.7]))
    assert evaluate(blend, synthetic)['rmse'] < 1e-5


def test_a_ranking_blend(synthetic):
    models = [
        GraphFilter(120, 90, rank=0),
        Popularity(120, 90),
        LightGCN(120, 90),
    ]
    alone = [evaluate(model, synthetic)['ndcg@20'] for model in models]
    assert evaluate(fit_blend(models, synthetic), synthetic)['ndcg@20'] >= max(
        alone
    )

    pairs = torch.stack([torch.full((90,), 7), torch.arange(90)])
    user, item = synthetic[RATES].edge_index
    unseen = ~torch.isin(pairs[1], item[user == 7])
    scores = torch.stack([model(synthetic, pairs) for model in models])
    weights = torch.tensor([0.5, 0.2, 0.3])
    expected = weights / scores[:, unseen].std(1, correction=0) @ scores
    assert_close(
        RankingBlend(models, weights)(synthetic, pairs),
        expected,
        atol=1e-4,
        rtol=1e-4,
    )
