from collections import Counter

import pytest
import torch

from torch_geometric_rec.data import RATES
from torch_geometric_rec.transforms import ColdStart, Sparsify


def test_sparsify(random_graph, rows):
    data = random_graph(num_edges=25)
    kept = [set(rows(Sparsify(r)(data))) for r in (0.001, 0.28, 0.5, 1)]
    assert list(map(len, kept)) == [1, 7, 13, 25]
    assert kept[0] < kept[1] < kept[2] < kept[3] == set(rows(data))


@pytest.mark.parametrize('num_users', [0, 5, 20])
@pytest.mark.parametrize('num_ratings', [0, 1, 12])
def test_cold_start(random_graph, rows, num_users, num_ratings):
    data = random_graph(repeats=True)
    out = ColdStart(num_users, num_ratings)(data)
    cold = out['user'].cold_mask
    assert cold.sum() == num_users and 'cold_mask' not in data['user']
    assert set(rows(out)) <= set(rows(data))
    before, after = (
        Counter(user for user, _ in {row[:2] for row in rows(graph)})
        for graph in (data, out)
    )
    for user, count in before.items():
        assert after[user] == (min(count, num_ratings) if cold[user] else count)


def test_cold_users_are_nested(random_graph):
    few = ColdStart(4, 1)(random_graph())['user'].cold_mask
    more = ColdStart(9, 5)(random_graph())['user'].cold_mask
    assert more[few].all()


@pytest.mark.parametrize('cls, args', [(Sparsify, [0.5]), (ColdStart, [5, 1])])
def test_seeded_and_leaves_held_out_pairs(random_graph, rows, cls, args):
    data = random_graph()
    # As many as there are edges, which PyG takes for an edge attribute.
    data[RATES].edge_label_index = random_graph(1)[RATES].edge_index
    data[RATES].edge_label = torch.rand(300)
    state = torch.get_rng_state()
    a, b, c = (cls(*args, seed=seed)(data) for seed in (1, 1, 2))
    assert torch.get_rng_state().equal(state)
    assert rows(a) == rows(b) != rows(c)
    assert a[RATES].edge_label_index.equal(data[RATES].edge_label_index)
    assert a[RATES].edge_label.equal(data[RATES].edge_label)
    assert a.rating_levels.equal(data.rating_levels)


def test_refusals(random_graph):
    with pytest.raises(ValueError, match="'ratio' must be"):
        Sparsify(20)
    with pytest.raises(ValueError, match="'num_ratings' must be"):
        ColdStart(5, -1)
    with pytest.raises(ValueError, match='only 20 users have edges'):
        ColdStart(21, 1)(random_graph())
