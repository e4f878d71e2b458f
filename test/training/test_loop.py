import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.data import RATES
from torch_geometric_rec.nn import (
    IGMC,
    LRGCCF,
    NGCF,
    SGNN,
    LightGCN,
    RankingModel,
)
from torch_geometric_rec.ops import spmm
from torch_geometric_rec.training import evaluate, fit, get_recipe
from torch_geometric_rec.training.optim import WarmRMSprop
from torch_geometric_rec.transforms import InteractionSplit


def train(name, data, val=None, callback=None, **settings):
    torch.manual_seed(0)
    recipe = get_recipe(name, **settings)
    model = recipe.build(data)
    return model, fit(
        model, data, val, recipe, callback=callback, progress=False
    )


@pytest.mark.parametrize('name', ['lr-gccf', 'gc-mc'])
def test_the_test_set_decides_nothing(synthetic, name):
    runs = []
    for _ in range(2):
        _, val, _ = InteractionSplit()(synthetic)
        data = val.clone()
        for key in ('edge_label_index', 'edge_label'):
            data[RATES][key] = synthetic[RATES][key]
        runs.append(train(name, data, val, epochs=6, eval_every=1))
        synthetic[RATES].edge_label.copy_(synthetic[RATES].edge_label.flip(0))
    assert runs[0][1].best_epoch == runs[1][1].best_epoch
    assert_close(runs[0][0].state_dict(), runs[1][0].state_dict())


def test_the_best_validation_weights_are_kept(synthetic):
    data, val, _ = InteractionSplit()(synthetic)
    model, history = train(
        'gc-mc', data, val, eval_every=5, patience=2, lr=0.05
    )
    scores = {r['epoch']: r['rmse'] for r in history.records if 'rmse' in r}
    assert history.best_epoch == min(scores, key=scores.get)
    assert len(history.records) == history.best_epoch + 10
    assert evaluate(model, val)['rmse'] == pytest.approx(min(scores.values()))
    assert not model.training


@pytest.mark.parametrize('name', ['gc-mc', 'igmc'])
def test_watching_does_not_change_training(synthetic, name):
    def watch(model, record):
        evaluate(model, synthetic)

    plain, _ = train(name, synthetic, epochs=2)
    watched, _ = train(name, synthetic, callback=watch, epochs=2)
    assert_close(plain.state_dict(), watched.state_dict())


def test_weight_averaging_by_hand(synthetic):
    steps = [train('gc-mc', synthetic, epochs=0)[0].decoder.comp.detach()]

    def keep(model, record):
        steps.append(model.decoder.comp.detach().clone())

    train('gc-mc', synthetic, callback=keep, epochs=3, ema_decay=None)
    expected = steps[0]
    for decay, step in zip([2 / 11, 3 / 12, 0.3], steps[1:], strict=True):
        expected = decay * expected + (1 - decay) * step
    model, _ = train('gc-mc', synthetic, epochs=3, ema_decay=0.3)
    assert_close(model.decoder.comp, expected)


def test_igmc_ends_with_its_checkpoints(synthetic):
    seen = []
    model, _ = train(
        'igmc',
        synthetic,
        callback=lambda model, record: seen.append(model.checkpoint()),
        epochs=4,
        batch_size=500,
        ensemble_at=(0.5, 1.0),
    )
    assert_close(model.ensemble, torch.stack([seen[1], seen[3]]))


def test_learning_rates():
    step = get_recipe('igmc', 'ml-100k', 'published')
    assert [step.learning_rate(e) for e in (1, 50, 51)] == [1e-3, 1e-3, 1e-4]
    cosine = get_recipe('ngcf', epochs=4, lr=2.0, schedule='cosine')
    assert [cosine.learning_rate(e) for e in (1, 3)] == pytest.approx([2, 1])


def test_rmsprop_by_hand():
    x = torch.tensor([1.0], requires_grad=True)
    x.grad = torch.tensor([3.0])
    WarmRMSprop([x], lr=0.1).step()
    assert x.item() == pytest.approx(1 - 0.1 * 3 / (0.9 + 0.1 * 9) ** 0.5)


@pytest.mark.parametrize('size', [5, 2000])
@pytest.mark.parametrize('name', ['lr-gccf', 'ngcf', 'lightgcn', 'sgnn'])
def test_ranking_losses_follow_the_papers(synthetic, name, size):
    preset = 'rm' if name == 'sgnn' else 'published'
    recipe = get_recipe(name, preset=preset, batch_size=size)
    model = recipe.build(synthetic).eval().double()
    graph = model.prepare(synthetic)
    batch = next(iter(recipe.loader(graph)))
    rows = batch + torch.tensor([[0], [120], [120]])
    out, table = model.embed(graph)[rows], model.embedding.weight[rows]
    bpr = F.softplus((out[0] * (out[2] - out[1])).sum(1))
    if name == 'sgnn':
        f = model.factors.weight[rows]
        extra = (1 - (f[0] * f[1]).sum(1)) ** 2 + (f[0] * f[2]).sum(1) ** 2
        penalty = table.square().sum() + f.square().sum()
        expected = bpr.sum() + extra.sum() / 2 + 0.001 / 2 * penalty
    else:
        weight = {'lr-gccf': 0.01, 'ngcf': 1e-5 / 2, 'lightgcn': 1e-4 / 2}[name]
        penalty = (table if name == 'lightgcn' else out).square().sum()
        expected = bpr.mean() + weight * penalty / size
    loss = recipe.loss(model, graph, batch)
    assert_close(loss, expected)
    grads = [
        torch.autograd.grad(y, [*model.parameters()]) for y in (loss, expected)
    ]
    assert_close(*grads)


def test_igmc_loss(synthetic):
    recipe, model = get_recipe('igmc'), IGMC(synthetic.rating_levels).eval()
    graph = model.prepare(synthetic)
    batch = next(iter(recipe.loader(graph)))
    weights = [conv.relation_weights() for conv in model.net.convs]
    arr = sum((w[1:] - w[:-1]).square().sum() for w in weights)
    error = (model(synthetic, batch.pairs) - batch.rating).square().mean()
    assert_close(recipe.loss(model, graph, batch), error + 0.001 * arr)


class OwnModel(RankingModel):
    def __init__(self, num_users, num_items):
        super().__init__(num_users, num_items)
        self.table = torch.nn.Parameter(
            torch.randn(num_users + num_items, 16) / 10
        )

    def embed(self, graph, nodes=None):
        out = self.table + spmm(graph.adjacency, self.table) / 20
        return out if nodes is None else out[nodes]


@pytest.mark.parametrize('objective', ['bpr', 'softmax'])
@pytest.mark.parametrize('cls', [LightGCN, LRGCCF, NGCF, SGNN, OwnModel])
def test_both_losses_train_every_ranking_model(synthetic, cls, objective):
    model = cls(120, 90)
    before = evaluate(model, synthetic)['recall@20']
    settings = dict(epochs=8, lr=0.01, batch_size=256, warm_start=None)
    fit(model, synthetic, objective=objective, progress=False, **settings)
    assert evaluate(model, synthetic)['recall@20'] > max(0.4, before)


def test_a_warm_start_copies_output_embeddings(synthetic):
    first = get_recipe('lightgcn', epochs=1)
    model, history = train(
        'ngcf', synthetic, epochs=1, lr=0.0, warm_start=first
    )
    expected = torch.cat(history.pretrained.get_embedding(synthetic))
    assert_close(model.embedding.weight, expected)


def test_a_diverging_loss_stops(synthetic):
    with pytest.raises(FloatingPointError, match='learning rate'):
        train('mf', synthetic, lr=1e6)


def test_bad_settings(synthetic):
    with pytest.raises(ValueError, match="'setting' must be one of .*'epochs'"):
        get_recipe('ngcf', epoch=3)
    with pytest.raises(TypeError, match='has no recipe'):
        fit(torch.nn.Linear(1, 1), synthetic)


def test_progress_bar(synthetic, capsys):
    fit(LRGCCF(120, 90), synthetic, epochs=1)
    assert 'LRGCCF: 100%' in capsys.readouterr().err


def test_validation_pairs_must_be_held_out(synthetic):
    _, val, test = InteractionSplit()(synthetic)
    with pytest.raises(ValueError, match='are training edges too'):
        fit(LRGCCF(120, 90), test, val)


def test_no_setting_is_ignored(synthetic):
    with pytest.raises(ValueError, match="'dataset' must be one of"):
        get_recipe('ngcf', 'published')
    with pytest.raises(ValueError, match="'model_args' cannot change"):
        fit(LRGCCF(120, 90), synthetic, model_args={'num_layers': 1})
    with pytest.raises(TypeError, match='trains a RatingModel'):
        fit(LRGCCF(120, 90), synthetic, recipe='gc-mc')
    with pytest.raises(ValueError, match="'metrics' must be one of 'rmse'"):
        evaluate(IGMC(synthetic.rating_levels), synthetic, metrics='mae')
