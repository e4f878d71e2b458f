import copy
import random

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch.testing import assert_close

from torch_geometric_rec import Recommender, read_interactions
from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.loader.enclosing_subgraph import SubgraphExtractor
from torch_geometric_rec.nn import LRGCCF
from torch_geometric_rec.training.recipes import RECIPES
from torch_geometric_rec.training.trainer import Trainer


def weights(data, name='ngcf', seed=0, **options):
    rec = Recommender(name, seed, epochs=3).fit(data, progress=False, **options)
    return rec.model.state_dict()


def test_one_seed_gives_one_result_and_global_state_stays(table):
    states = torch.get_rng_state(), np.random.get_state()[1], random.getstate()
    first = weights(table)
    assert torch.equal(torch.get_rng_state(), states[0])
    assert (np.random.get_state()[1] == states[1]).all()
    assert random.getstate() == states[2]
    torch.manual_seed(5)
    assert_close(weights(table), first, rtol=0, atol=0)
    other = weights(table, seed=1)
    assert not torch.equal(other['embedding.weight'], first['embedding.weight'])


@pytest.mark.parametrize('name', ['lightgcn', 'gc-mc'])
def test_held_out_pairs_are_never_read(synthetic, name):
    expected = weights(synthetic.without_held_out(), name)
    synthetic[RATES].edge_label_index = synthetic[RATES].edge_index[:, :240]
    assert_close(weights(synthetic, name), expected, rtol=0, atol=0)


def test_the_refit_has_every_edge_and_the_chosen_epochs(table, monkeypatch):
    runs, run_epoch = [], Trainer.run_epoch

    def watched(self, *args):
        runs.append(self.graph.pairs.num_edges)
        return run_epoch(self, *args)

    monkeypatch.setattr(Trainer, 'run_epoch', watched)
    seen = []
    rec = Recommender('lr-gccf', epochs=200, eval_every=1, patience=2)
    rec.fit(table, callback=lambda _, r: seen.append(r), progress=False)
    best = rec.history.best_epoch
    assert runs == [1944] * (best + 2) + [2160] * best
    assert seen == rec.history.records
    assert rec.history.best['ndcg@20'] == max(r['ndcg@20'] for r in seen)


@pytest.mark.parametrize('name', ['ngcf', 'gc-mc', 'igmc'])
def test_a_killed_fit_resumes_from_any_epoch(
    table, name, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        'torch_geometric_rec.training.checkpoint._TIME_SHARE', 1e9
    )
    settings = dict(epochs=3, eval_every=1, max_steps=3)
    if name == 'ngcf':
        settings['warm_start'] = RECIPES['lightgcn'](epochs=2, max_steps=3)
    expected = Recommender(name, **settings).fit(table, progress=False)

    budget, run_epoch = [0], Trainer.run_epoch

    def mortal(self, *args):
        loss = run_epoch(self, *args)
        if budget[0] == 0:
            raise KeyboardInterrupt
        budget[0] -= 1
        return loss

    monkeypatch.setattr(Trainer, 'run_epoch', mortal)
    rec, deaths = Recommender(name, **settings), 0
    for _ in range(20):
        budget[0] = 1
        try:
            rec.fit(table, checkpoint=tmp_path, progress=False)
            break
        except KeyboardInterrupt:
            deaths += 1
    assert deaths >= 3
    assert_close(
        rec.model.state_dict(), expected.model.state_dict(), rtol=0, atol=0
    )
    losses = ([r['loss'] for r in x.history.records] for x in (rec, expected))
    assert next(losses) == next(losses)


def test_a_checkpoint_serves_only_its_own_training(table, tmp_path):
    weights(table, 'mf', checkpoint=tmp_path)
    file = tmp_path / 'validation' / 'training.ckpt'
    before = file.read_bytes()
    with pytest.raises(ValueError, match="another training.*'data"):
        weights(table[1:], 'mf', checkpoint=tmp_path)
    with pytest.raises(ValueError, match="another training.*'setting lr'"):
        Recommender('mf', epochs=3, lr=0.5).fit(table, checkpoint=tmp_path)
    assert file.read_bytes() == before


@pytest.mark.parametrize('name', RECIPES)
def test_a_hundred_rows(table, name):
    rec = Recommender(name).fit(table[:100], progress=False)
    assert len(rec.recommend(k=2)) == 2 * table.user[:100].nunique()


def test_a_given_model_is_left_untouched(table):
    data = read_interactions(table)
    model = LRGCCF(120, data['item'].num_nodes, embedding_dim=8)
    before = copy.deepcopy(model.state_dict())
    rec = Recommender(model, epochs=2)
    first = rec.fit(data).recommend()
    assert_frame_equal(rec.fit(data).recommend(), first)
    assert_close(model.state_dict(), before)
    assert rec.item_embeddings().shape[1] == 32


def test_a_nan_loss_names_its_cause(synthetic):
    synthetic['item'].x[3, 1] = torch.nan
    rec = Recommender('gc-mc', model_args={'side': 'features'})
    with pytest.raises(
        FloatingPointError, match=r"data\['item'\].x has values"
    ):
        rec.fit(synthetic)
    with pytest.raises(RuntimeError, match='not fitted'):
        rec.recommend()


def test_the_progress_bar_shows_the_metric(table, capsys):
    Recommender('mf', epochs=2).fit(table)
    assert 'ndcg@20=' in capsys.readouterr().err


def test_refusals():
    edge = torch.zeros(2, 1, dtype=torch.long)
    with pytest.raises(ValueError, match='up to 100,000,000 interactions'):
        Recommender().fit(interaction_graph(edge, 10**9, 5))
    with pytest.raises(ValueError, match='no interactions'):
        Recommender().fit(interaction_graph(edge[:, :0], 2, 5))
    with pytest.raises(ValueError, match='use a ranking model'):
        Recommender('gc-mc').fit(pd.DataFrame({'user': [1], 'item': [2]}))
    with pytest.raises(ValueError, match="'model' must be one of"):
        Recommender('light-gcn')
    with pytest.raises(ValueError, match="'setting' must be one of"):
        Recommender('mf', epoch=3)


@pytest.mark.parametrize(
    'name, values',
    [('lr', np.float32([0.5, 0.25])), ('epochs', np.arange(1, 3))],
)
def test_a_checkpoint_tells_numpy_settings_apart(table, tmp_path, name, values):
    def run(value):
        rec = Recommender('mf', **{'epochs': 1, name: value})
        rec.fit(table, checkpoint=tmp_path, progress=False)

    run(values[0])
    run(values[0].item())
    with pytest.raises(ValueError, match=f"differs in 'setting {name}'"):
        run(values[1])


def test_usual_mistakes_name_their_fix(table, fitted):
    with pytest.raises(TypeError, match='a name or an instance'):
        Recommender(LRGCCF)
    with pytest.raises(ValueError, match="model_args={'embedding_dim': 8}"):
        Recommender('mf', embedding_dim=8)
    with pytest.raises(ValueError, match="'popularity' is not trained"):
        Recommender('popularity', epochs=2)
    with pytest.raises(ValueError, match='user=.* go to read_interactions'):
        Recommender().fit(table.rename(columns={'user': 'who'}))
    rec, history = fitted('bias'), {1001: 5, 1002: 1}
    with pytest.raises(TypeError, match='items and ratings apart'):
        rec.recommend_for(history)
    assert len(rec.recommend_for(history.keys(), history.values())) == 10
    with pytest.raises(NotImplementedError, match='LightGCN without layers'):
        fitted('mf').explain('u0', 1000)


@pytest.mark.parametrize('name', ['gc-mc', 'igmc'])
def test_half_stars_give_ten_relations(table, name):
    table['rating'] = np.arange(len(table)) % 10 / 2 + 0.5
    rec = Recommender(name, epochs=1, max_steps=1).fit(table, progress=False)
    assert rec.model.rating_levels.tolist() == [n / 2 for n in range(1, 11)]
    assert rec.model.num_relations() == 10


def test_igmc_starts_on_a_million_ratings_with_one_batch(monkeypatch, capsys):
    pair = torch.arange(10**6)
    user = pair // 100
    edges = torch.stack([user, (user + pair % 100 * 37) % 5000])
    data = interaction_graph(edges, 10**4, 5000, rating=pair % 5 + 1)
    extracted, extract = [], SubgraphExtractor.__call__

    def counted(self, graph, pairs, *args, **kwargs):
        extracted.append(pairs.size(1))
        return extract(self, graph, pairs, *args, **kwargs)

    step = Trainer._step

    def stop(self, batch):
        step(self, batch)
        raise KeyboardInterrupt

    monkeypatch.setattr(SubgraphExtractor, '__call__', counted)
    monkeypatch.setattr(Trainer, '_step', stop)
    with pytest.raises(KeyboardInterrupt):
        Recommender('igmc').fit(data)
    assert 0 < sum(extracted) <= 1000
    assert 'IGMC:   0%' in capsys.readouterr().err
