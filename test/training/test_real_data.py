"""Short runs on real data, which fail if a model stops learning."""

import pytest

from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import Flixster, MovieLens, YahooMusic
from torch_geometric_rec.training import evaluate, fit, get_recipe


def score(name, data, dataset=None, preset=None, **settings):
    recipe = get_recipe(name, dataset, preset, **settings)
    model = recipe.build(data)
    fit(model, data, recipe=recipe, progress=False)
    return next(iter(evaluate(model, data).values()))


@pytest.fixture(scope='module')
def movie_lens(real_root):
    return MovieLens(real_root, '100k')[0]


def test_gcmc_beats_biases(movie_lens):
    assert (
        score('gc-mc', movie_lens, epochs=200)
        < score('bias', movie_lens) - 0.005
    )


def test_gcmc_with_side_graphs(real_root):
    data = Flixster(real_root, side_graphs=True)[0]
    assert score('gc-mc', data, 'flixster') < 0.95  # The mean gives 1.073.


def test_igmc_beats_the_mean(real_root):
    data = YahooMusic(real_root)[0]
    error = data[RATES].edge_label - data[RATES].rating.mean()
    assert error.square().mean().sqrt() == pytest.approx(22.3, abs=0.05)
    assert score('igmc', data, epochs=3, ensemble_at=()) < 21


@pytest.mark.parametrize(
    'name, preset, settings',
    [
        ('lr-gccf', None, dict(epochs=8)),
        ('lightgcn', None, dict(epochs=3)),
        ('ngcf', 'scratch', dict(epochs=5)),
        ('sgnn', None, dict(epochs=30, lr=0.005, warm_start=None)),
        ('mf', None, dict(epochs=30)),
    ],
)
def test_ranking_beats_popularity(movie_lens, name, preset, settings):
    recall = score(name, movie_lens, None, preset, **settings)
    assert recall > 1.4 * score('popularity', movie_lens)
