"""What a fitted recommender must answer, with every model."""

import copy
import pathlib
import re

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from torch_geometric_rec import Recommender, compare, read_interactions
from torch_geometric_rec.data import interaction_graph
from torch_geometric_rec.recommender.servers.base import SUPPORT
from torch_geometric_rec.training.recipes import RECIPES

every = pytest.mark.parametrize('name', RECIPES)
RATING = ('gc-mc', 'igmc', 'bias')
G = pd.DataFrame({'user': [0, 0, 1, 2], 'item': [0, 1, 1, 2], 'rating': 3})


def supporting(call):
    return pytest.mark.parametrize('name', SUPPORT[call])


def close(a, b):
    assert_allclose(a, b, rtol=1e-4, atol=1e-4)


@every
def test_lists_are_the_best_predictions(fitted, table, name):
    rec, items = fitted(name), np.unique(table.item)
    lists = rec.recommend(['u7', 'u3'], k=5)
    assert [*lists] == ['user', 'item', 'score', 'rank']
    assert lists.user.tolist() == ['u7'] * 5 + ['u3'] * 5
    assert lists['rank'].tolist() == [1, 2, 3, 4, 5] * 2
    close(lists.score, rec.predict(lists.user, lists.item))
    for user, rows in lists.groupby('user'):
        unseen = np.setdiff1d(items, table.item[table.user == user])
        assert set(rows.item) < set(unseen)
        close(rows.score, np.sort(rec.predict(user, unseen))[::-1][:5])


@every
def test_predictions_are_the_models(fitted, table, held_out, name):
    rec, data = fitted(name), read_interactions(table)
    pairs = [data.id_map.to_index(s, held_out[s]) for s in ('user', 'item')]
    expected = rec.model(data, torch.stack(pairs)).detach()
    expected = expected.clamp(1, 5) if name in RATING else expected
    close(rec.predict(held_out.user, held_out.item), expected)
    assert rec.predict([], []).shape == (0,)


@every
def test_allow_deny_and_short_lists(fitted, table, name):
    rec = fitted(name)
    seen = table.item[table.user == 'u0'].tolist()
    a, b, c = np.setdiff1d(table.item, seen)[:3]
    lists = rec.recommend('u0', 10**9, allow={a, b, c, seen[0]}, deny=[b])
    assert sorted(lists.item) == [a, c]
    lists = rec.recommend('u0', allow=seen[:2], exclude_seen=False)
    assert set(lists.item) == set(seen[:2])
    assert rec.recommend('u0', allow=[]).empty and rec.recommend([]).empty
    assert len(rec.recommend('u0', k=500)) == table.item.nunique() - len(seen)


@every
def test_unknown_ids(fitted, table, name):
    rec, counts = fitted(name), table.item.value_counts()
    with pytest.raises(KeyError, match="Unknown user ids: 'x', 'y'"):
        rec.recommend(['u1', 'x', 'y'])
    with pytest.raises(KeyError, match='Unknown item ids: 5'):
        rec.predict('u1', 5)
    lists = rec.recommend(['x', 'u1'], 3, deny=[5], fallback='popularity')
    assert lists.user.tolist() == ['x'] * 3 + ['u1'] * 3
    assert counts[lists.item[:3]].tolist() == counts[:3].tolist()
    assert lists.item[3:].tolist() == rec.recommend('u1', 3).item.tolist()
    guess = rec.predict(
        ['x', 'u1', 'x'], [5, 1003, 1003], fallback='popularity'
    )
    close(guess[1], rec.predict('u1', 1003))
    if name in RATING:
        close(guess[0], table.rating.mean())
    else:
        assert guess[[0, 2]].tolist() == [0, counts[1003]]


@every
def test_a_new_user(fitted, table, name):
    rec, history = fitted(name), table[table.user == 'u5']
    weights, before = copy.deepcopy(rec.model.state_dict()), rec.recommend('u5')
    lists = rec.recommend_for(history.item, history.rating)
    assert len(lists) == 10 and not set(lists.item) & set(history.item)
    assert_frame_equal(rec.recommend('u5'), before)
    counts = table.item.value_counts()
    assert counts[rec.recommend_for([], k=4).item].tolist() == [*counts[:4]]

    rec.add_interactions(history.assign(user='new'))
    torch.testing.assert_close(rec.model.state_dict(), weights)
    if name != 'graph-filter':  # Its newcomer joins the graph that it filters.
        close(rec.recommend('new').score, lists.score)
    assert len(set(rec.recommend('new').item) & set(lists.item)) >= 8


@pytest.mark.parametrize('name', [n for n in RECIPES if n not in RATING][:-1])
def test_newcomers_get_better_lists_than_popular_ones(
    fitted, table, held_out, name
):
    rec = fitted(name).add_interactions(table.assign(user='n' + table.user))
    recall = rec.evaluate(held_out.assign(user='n' + held_out.user))[
        'recall@20'
    ]
    assert recall > 0.85 * fitted(name).evaluate(held_out)['recall@20']
    assert recall > fitted('popularity').evaluate(held_out)['recall@20']


@pytest.mark.parametrize('name', ['gc-mc', 'igmc', 'bias'])
def test_a_history_counts_with_its_ratings(fitted, name):
    rec, items = fitted(name), [*range(1000, 1011), 1012]
    low, high = (rec.recommend_for(items, [r] * 12).score for r in (1, 5))
    assert low.mean() < high.mean()
    with pytest.raises(ValueError, match='needs a rating for each'):
        rec.recommend_for(items)
    with pytest.raises(ValueError, match='rating 9 is outside .* 1 to 5'):
        rec.recommend_for([1000], [9])
    with pytest.raises(ValueError, match='one rating per item'):
        rec.recommend_for(items, [3])


@every
def test_added_interactions_are_served(fitted, table, name):
    rec = fitted(name)
    first = rec.recommend('u0', k=100)
    rows = [('u0', first.item[0], 5), ('u1', 7, 4), ('loner', 8, 2)]
    rec.add_interactions(pd.DataFrame(rows, columns=[*table]))
    after = rec.recommend('u0', k=100)
    assert set(after.item) == set(first.item[1:]) | {7, 8}
    assert np.isfinite(rec.predict(['loner', 'u0'], [7, 8])).all()
    assert len(rec.recommend('loner')) == 10
    if name != 'popularity':
        assert not np.allclose(rec.predict('u0', first.item), first.score)


def test_a_new_rating_replaces_the_old(fitted, table):
    changed = table[:50].assign(rating=1)
    rec = fitted('bias').add_interactions(table[:50].assign(rating=2))
    fresh = Recommender('bias').fit(pd.concat([table, changed]))
    assert_frame_equal(
        rec.add_interactions(changed).recommend(k=3), fresh.recommend(k=3)
    )


@pytest.mark.parametrize('name', ['lightgcn', 'lr-gccf', 'ngcf', 'gc-mc'])
def test_fold_in_is_the_models_own_propagation(fitted, name):
    with fitted(name)._service.server() as server:
        users = torch.arange(120)
        history = server.history_of('user', users)
        source, target = history.degree
        history = history._replace(degree=(source - 1, target))
        folded = server.fold_in(history, 'user', users)
        torch.testing.assert_close(folded, server.tables[0])


def test_a_newcomers_missing_row_is_estimated(fitted, table):
    rec = fitted('lr-gccf')
    rec.add_interactions(table.assign(user='twin of ' + table.user))
    users, width = table.user.unique(), rec.model.embedding.embedding_dim
    own, twin = (
        torch.tensor(rec.user_embeddings(ids).to_numpy()[:, :width])
        for ids in (users, ['twin of ' + user for user in users])
    )
    assert torch.cosine_similarity(own, twin).mean() > 0.8


@supporting('explain')
def test_explanations_are_faithful(fitted, table, name):
    rec, data = fitted(name), read_interactions(table)
    model, ids, rng = rec.model, data.id_map, np.random.default_rng(0)
    drops = []
    for user, item, score, _ in rec.recommend(k=1).to_numpy()[:25]:
        reasons = rec.explain(user, item, k=1000)
        assert set(reasons.item) == set(table.item[table.user == user])
        assert reasons.contribution.is_monotonic_decreasing
        pair = torch.stack(
            [ids.to_index('user', [user]), ids.to_index('item', [item])]
        )
        drops.append([])
        for reason in (reasons.item[0], rng.choice(reasons.item)):
            edges = data['rates'].edge_index
            keep = (edges[0] != pair[0]) | (
                edges[1] != ids.to_index('item', reason)
            )
            rest = data.edge_subgraph(dict.fromkeys(data.edge_types, keep))
            drops[-1].append(score - model(rest, pair).item())
    top, other = np.array(drops).T
    assert top.mean() > other.mean() and (top >= other).mean() > 0.75


@pytest.mark.parametrize('name', ['lightgcn', 'lr-gccf', 'graph-filter'])
def test_linear_contributions_add_up_to_the_score(fitted, table, name):
    rec = fitted(name).add_interactions(table[:9].assign(user='new'))
    close(rec.explain('new', 1050).contribution.sum(), rec.predict('new', 1050))


@supporting('similar_items')
def test_similar_items(fitted, name):
    rec = fitted(name)
    lists = rec.similar_items([1004, 1002, 1004], k=3, deny=[1001])
    assert lists['query'].tolist() == [1004] * 3 + [1002] * 3 + [1004] * 3
    assert (lists['query'] != lists.item).all() and (lists.item != 1001).all()
    if name in SUPPORT['embeddings']:
        unit = rec.item_embeddings().apply(lambda v: v / (v @ v) ** 0.5, axis=1)
        cosines = (unit @ unit.loc[1002]).drop([1001, 1002]).nlargest(3)
        close(lists.score[3:6], cosines)


@supporting('embeddings')
def test_embeddings_give_the_scores(fitted, name):
    rec = fitted(name)
    scores = rec.user_embeddings(['u9', 'u2']) @ rec.item_embeddings().T
    close(scores.loc['u2'], rec.predict('u2', scores.columns))


@every
def test_unsupported_calls_name_the_models_that_do(fitted, name):
    rec = fitted(name)
    calls = {
        'explain': lambda: rec.explain('u0', 1000),
        'similar_items': lambda: rec.similar_items(1000),
        'embeddings': rec.item_embeddings,
    }
    for call, run in calls.items():
        if name not in SUPPORT[call]:
            with pytest.raises(NotImplementedError, match='do: lightgcn, lr-g'):
                run()


def test_the_docs_say_which_model_supports_what():
    page = pathlib.Path(__file__).parents[2] / 'docs' / 'recommender.md'
    rows = re.findall(r'^\| (`.*?) \|(.*)\|$', page.read_text(), re.MULTILINE)
    cells = {
        name: rest.split('|')[-3:]
        for names, rest in rows
        for name in re.findall('`(.*?)`', names)
        if name in RECIPES
    }
    assert set(cells) == set(RECIPES)
    for place, call in enumerate(['explain', 'similar_items', 'embeddings']):
        says = {name for name, row in cells.items() if 'yes' in row[place]}
        assert says == set(SUPPORT[call])


@pytest.mark.parametrize('name', ['lightgcn', 'mf', 'gc-mc', 'graph-filter'])
def test_other_weights_are_served(fitted, name):
    rec, fresh = fitted(name), fitted(name)
    model = rec.model
    before = rec.recommend(k=3)
    weights = {
        k: v.flip(0) if v.dim() == 2 else v
        for k, v in model.state_dict().items()
    }
    model.load_state_dict(weights)
    fresh.model.load_state_dict(weights)
    assert_frame_equal(rec.recommend(k=3), fresh.recommend(k=3))
    assert not rec.recommend(k=3).equals(before)


def test_the_smallest_edit_through_a_kept_model_is_served(fitted):
    rec = fitted('mf')
    weight = rec.model.embedding.weight
    rec.add_interactions(pd.DataFrame({'user': ['new'], 'item': [1001]}))
    user, before = rec.id_map.to_index('user', 'u1'), rec.user_embeddings('u1')
    weight.data[user, 3] += 1
    change = (rec.user_embeddings('u1') - before).to_numpy()[0]
    assert change.nonzero()[0].tolist() == [3]


@pytest.mark.parametrize('name', ['ngcf', 'gc-mc', 'igmc'])
def test_modes_do_not_matter(fitted, name):
    rec = fitted(name)
    rec.model.train()
    with torch.inference_mode():
        assert_frame_equal(rec.recommend('u1'), fitted(name).recommend('u1'))
        reasons = rec.explain('u1', 1001)
    assert_frame_equal(reasons, fitted(name).explain('u1', 1001))


@every
def test_no_junk_on_a_tiny_graph(name):
    rec = Recommender(name, **({'epochs': 2} if RECIPES[name]().epochs else {}))
    assert rec.fit(G, progress=False).recommend(0, k=5).item.tolist() == [2]


@pytest.mark.parametrize(
    'ids', [['007', '7', 'NA'], [10**18 + 1, 10**18, 2**70]]
)
def test_ids_come_back_as_given(ids, tmp_path):
    ids = pd.Series(ids, dtype=object)
    Recommender('popularity').fit(
        pd.DataFrame({'user': ids, 'item': ids})
    ).save(tmp_path / 'file')
    lists = Recommender.load(tmp_path / 'file').recommend()
    pairs = {(a, b) for a in ids for b in ids if a != b}
    assert set(zip(lists.user.tolist(), lists.item.tolist())) == pairs


def test_a_later_file_of_digits_matches_string_ids(tmp_path):
    (tmp_path / 'a.csv').write_text('user,item\n007,a\n7,b\nx,c\n')
    (tmp_path / 'b.csv').write_text('user,item\n7,a\n')
    rec = Recommender('popularity').fit(tmp_path / 'a.csv')
    rec.add_interactions(tmp_path / 'b.csv')
    assert rec.recommend('7').item.tolist() == ['c']
    with pytest.raises(TypeError, match="are strings, such as '007'"):
        Recommender('popularity').fit(G).add_interactions(tmp_path / 'a.csv')


def test_a_graph_without_ids_is_not_guessed_at(fitted, tiny):
    with pytest.raises(ValueError, match="no 'id_map'"):
        fitted('popularity').add_interactions(tiny)


def test_evaluation_by_a_plain_loop(fitted, table, held_out):
    rec = fitted('lr-gccf')
    held_out.loc[:2, 'user'], held_out.loc[3:5, 'item'] = 'stranger', [1, 2, 3]
    recalls = [
        len(set(rec.recommend(user, 5, fallback='popularity').item) & {*items})
        / items.nunique()
        for user, items in held_out.groupby('user').item
    ]
    with pytest.warns(UserWarning, match='9 of .* pairs are not scored'):
        metrics = rec.evaluate(pd.concat([held_out, table[:9]]), k=5)
    close(metrics['recall@5'], np.mean(recalls))
    with pytest.raises(ValueError, match='No pair is held out'):
        rec.evaluate(table)
    with pytest.raises(ValueError, match="'rmse' needs"):
        rec.evaluate(held_out, metrics='rmse')


def test_comparison(fitted, table, held_out, tmp_path):
    from torch_geometric_rec.plot import plot_comparison, plot_history

    ranker, rater = fitted('lightgcn'), fitted('gc-mc')
    scores = compare([ranker, rater], held_out)
    assert [*scores.index] == ['lightgcn', 'gc-mc', 'popularity', 'bias']
    error = rater.predict(held_out.user, held_out.item) - held_out.rating
    close(scores.rmse['gc-mc'], (error**2).mean() ** 0.5)
    popular = fitted('popularity').evaluate(held_out)
    assert scores.loc['popularity'].dropna().to_dict() == popular
    bars = [len(ax.patches) for ax in plot_comparison(scores).axes]
    assert bars == [2, 2, 2]
    losses = plot_history(ranker.history).axes[0].lines[1].get_ydata()
    assert [*losses] == [record['loss'] for record in ranker.history.records]
    with pytest.raises(ValueError, match='has other interactions'):
        compare([ranker, Recommender('bias').fit(table[9:])], held_out)


def test_the_fallback_does_not_hide_ids_of_the_wrong_type():
    options = dict(fallback='popularity', exclude_seen=False)
    rec = Recommender('popularity').fit(G)
    with pytest.raises(KeyError, match="user id '1' is unknown, but 1 is"):
        rec.recommend('1', **options)
    with pytest.raises(KeyError, match="item id '1' is unknown, but 1 is"):
        rec.recommend(0, deny=[0, '1'], **options)
    assert len(rec.recommend(['guest', '01', '9', None], 1, **options)) == 4
    rec = Recommender('popularity').fit(G.astype({'user': str}))
    with pytest.raises(KeyError, match="user id 1 is unknown, but '1' is"):
        rec.predict([9, 1], 0, fallback='popularity')


@every
def test_interactions_that_are_sent_again_change_nothing(fitted, table, name):
    rec = fitted(name)
    before = rec.predict(table.user[:40], 1050)
    close(rec.add_interactions(table).predict(table.user[:40], 1050), before)


@pytest.mark.parametrize('name', ['graph-filter', 'lightgcn', 'mf', 'gc-mc'])
def test_a_history_that_links_to_nothing_gets_popular_items(
    fitted, table, name
):
    rows = [('loner', 7, 4), ('loner', 8, 2)]
    rec = fitted(name).add_interactions(pd.DataFrame(rows, columns=[*table]))
    counts = table.item.value_counts()[:3].tolist()
    assert rec.recommend('loner', 3).score.tolist() == counts
    assert rec.recommend_for([7], [4], 3).score.tolist() == counts


def test_graphs_without_ids_can_be_added_one_after_another(tiny):
    rec = Recommender('popularity').fit(tiny)
    for item in (0, 1):
        rec.add_interactions(
            interaction_graph(torch.tensor([[5], [item]]), 6, 3)
        )
    assert rec.recommend(5).item.tolist() == [2]


def test_comparison_matches_interactions_by_id(fitted, table, held_out):
    rows = table[['user', 'item']][::-1]
    is_late = rows.user == 'u1'
    ranker = Recommender('popularity').fit(rows[~is_late])
    ranker.add_interactions(rows[is_late])
    scores = compare({'counts': ranker, 'rater': fitted('bias')}, held_out)
    close(scores.rmse['bias'], scores.rmse['rater'])
    shifted = Recommender('popularity').fit(table.assign(item=table.item + 1))
    with pytest.raises(ValueError, match='has other interactions'):
        compare([fitted('bias'), shifted], held_out)
    with pytest.raises(TypeError, match='Expected fitted recommenders'):
        compare(['mf'], held_out)
