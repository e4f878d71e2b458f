"""What every model must do."""

import copy
import io
import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.nn import RankingModel
from torch_geometric_rec.training import evaluate, fit, get_recipe
from torch_geometric_rec.training.recipes import RECIPES

every = pytest.mark.parametrize('name', RECIPES)
RANKING = [
    n for n, r in RECIPES.items() if issubclass(r.model_class, RankingModel)
]


@pytest.fixture
def synthetic(synthetic, device):
    return synthetic.to(device)


@pytest.fixture
def tiny(tiny, device):
    return tiny.to(device)


def assert_same_metrics(first, second, device):
    # A GPU's scattered sums come in any order.
    assert first == pytest.approx(second, rel=0 if device == 'cpu' else 1e-3)


def build(name, data):
    model = get_recipe(name).build(data).eval()
    get_recipe(name).initialize(model, model.prepare(data))
    return model


@every
def test_evaluation_is_repeatable_and_restores_the_mode(
    name, synthetic, device
):
    model = build(name, synthetic).train()
    first, second = evaluate(model, synthetic), evaluate(model, synthetic)
    assert_same_metrics(first, second, device)
    assert all(module.training for module in model.modules())


@every
def test_a_score_does_not_depend_on_its_batch(name, synthetic):
    model, pairs = build(name, synthetic), synthetic[RATES].edge_label_index
    scores = model(synthetic, pairs)
    assert_close(model(synthetic, pairs[:, 3:9]), scores[3:9])
    assert model(synthetic, pairs[:, :0]).shape == (0,)


@every
def test_edits_to_the_graph_are_seen(name, synthetic):
    model, pairs = build(name, synthetic), synthetic[RATES].edge_label_index
    before = model(synthetic, pairs)
    items = synthetic[RATES].edge_index[1]
    # Neither kind of edit advances the tensor's version counter.
    items = items.numpy() if items.is_cpu else items.data
    items[:] = (items + 1) % 90
    after = model(synthetic, pairs)
    assert_close(after, copy.deepcopy(model)(synthetic, pairs))
    assert torch.equal(before, after) == (name == 'mf')


@every
def test_loaded_weights_replace_everything(name, synthetic):
    pairs = synthetic[RATES].edge_label_index
    trained, other = build(name, synthetic), build(name, synthetic)
    recipe = get_recipe(name)
    extra = {'warm_start': None} if name in RANKING else {}
    fit(
        trained,
        synthetic,
        epochs=min(recipe.epochs, 2),
        progress=False,
        **extra,
    )
    other(synthetic, pairs)
    file = io.BytesIO()
    torch.save(trained.state_dict(), file)
    file.seek(0)
    other.load_state_dict(torch.load(file, weights_only=True))
    for twin in (other, pickle.loads(pickle.dumps(trained))):
        assert_close(twin(synthetic, pairs), trained(synthetic, pairs))


@every
def test_inference_mode_does_not_spoil_training(name, synthetic):
    recipe = get_recipe(name)
    model = copy.deepcopy(build(name, synthetic))
    with torch.inference_mode():
        evaluate(model, synthetic)
    scores = model.train()(synthetic, synthetic[RATES].edge_label_index)
    assert scores.isfinite().all()
    if recipe.epochs > 0:
        scores.sum().backward()
        assert all(p.grad.isfinite().all() for p in model.parameters())


@every
def test_any_bipartite_graph(name, synthetic, device):
    foreign = HeteroData()
    foreign['user'].num_nodes, foreign['movie'].num_nodes = 120, 90
    for key in ('edge_index', 'rating', 'edge_label_index', 'edge_label'):
        foreign['user', 'saw', 'movie'][key] = synthetic[RATES][key]
    model = build(name, foreign)
    first, second = evaluate(model, foreign), evaluate(model, synthetic)
    assert_same_metrics(first, second, device)


@every
def test_pairs_without_edges_and_out_of_range(name, device):
    index = torch.tensor([[0, 0], [0, 1]])
    data = interaction_graph(index, 2, 3, rating=torch.tensor([1, 2]))
    model = build(name, data.to(device))
    assert model(data, torch.tensor([[1], [2]], device=device)).isfinite().all()
    for pair in ([[2], [0]], [[0], [3]], [[0], [-1]]):
        with pytest.raises(IndexError, match='must lie in'):
            model(data, torch.tensor(pair, device=device))


@pytest.mark.parametrize('name', [*RANKING, 'gc-mc', 'graph-filter'])
def test_a_graph_of_another_size_is_refused(name, tiny):
    swapped = interaction_graph(tiny[RATES].edge_index, 3, 2)
    with pytest.raises(ValueError, match=r'built for .* \(2, 3\)'):
        build(name, tiny)(swapped, tiny[RATES].edge_index[:, :1])


@pytest.mark.parametrize('name', RANKING)
def test_scores_are_dot_products(name, synthetic):
    model, pairs = build(name, synthetic), synthetic[RATES].edge_label_index
    user, item = model.get_embedding(synthetic)
    assert_close(model(synthetic, pairs), (user @ item.T)[pairs[0], pairs[1]])


@pytest.mark.parametrize('name', [*RANKING, 'graph-filter'])
def test_recommendations_hold_no_junk(name, tiny):
    _, items = build(name, tiny).recommend(tiny, torch.tensor([0]), k=5)
    assert items.tolist() == [[2, -1, -1, -1, -1]]


@pytest.mark.parametrize('name', ['gc-mc', 'igmc'])
def test_rating_models_refuse_unsuitable_data(name):
    index = torch.ones(20, 10).nonzero().T
    with pytest.raises(ValueError, match='BinRatings'):
        build(name, interaction_graph(index, 20, 10, rating=torch.rand(200)))
    with pytest.raises(ValueError, match='use a ranking model'):
        build(name, interaction_graph(index, 20, 10))


@pytest.mark.parametrize('name', ['gc-mc', 'igmc'])
def test_outdated_rating_types_are_refused(name, tiny):
    model = build(name, tiny)
    tiny[RATES].rating = 6 - tiny[RATES].rating
    with pytest.raises(ValueError, match='disagree'):
        model(tiny, tiny[RATES].edge_index)


def test_embed_may_ignore_nodes(synthetic, device):
    model, table = RankingModel(120, 90), torch.randn(210, 4, device=device)
    pairs = torch.tensor([[5, 7], [3, 9]], device=device)
    model.embed = lambda graph, nodes: table
    expected = (table[pairs[0]] * table[120 + pairs[1]]).sum(1)
    assert_close(model(synthetic, pairs), expected)
    model.embed = lambda graph, nodes: table[:120]
    with pytest.raises(ValueError, match='got 120 rows'):
        model(synthetic, pairs)


def test_users_as_plain_numbers(tiny):
    model = build('popularity', tiny)
    assert model.recommend(tiny, [1, 0], k=1)[1].tolist() == [[0], [2]]
    assert model.recommend(tiny, 1, k=1)[1].tolist() == [[0]]
