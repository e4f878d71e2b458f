from collections import Counter

import pytest
import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATED_BY, RATES, interaction_graph
from torch_geometric_rec.datasets import Gowalla
from torch_geometric_rec.transforms import InteractionSplit

METHODS = ['random', 'user', 'last', 'time']


def labels(data):
    pairs = map(tuple, data[RATES].edge_label_index.t().tolist())
    return dict(zip(pairs, data[RATES].edge_label.tolist()))


@pytest.mark.parametrize('method', METHODS)
@pytest.mark.parametrize('seed', range(5))
def test_no_leak_and_no_loss(random_graph, rows, method, seed):
    data = random_graph(seed, repeats=True)
    before = rows(data)
    train, val, test = InteractionSplit(0.2, 0.2, method, seed)(data)

    assert rows(data) == before and 'edge_label' not in data[RATES]
    assert 'edge_label_index' not in train[RATES]
    held_val, held_test = labels(val), labels(test)
    assert held_val and held_test and not held_val.keys() & held_test.keys()
    assert len(held_val) == len(val[RATES].edge_label)
    assert rows(test) == [r for r in before if r[:2] not in held_test]
    assert rows(train) == [r for r in rows(test) if r[:2] not in held_val]
    assert rows(val) == rows(train)
    latest = {r[:2]: r[2] for r in sorted(before, key=lambda r: r[3])}
    assert (held_val | held_test).items() <= latest.items()
    for part in (train, val, test):
        store = part[RATES]
        assert part.rating_levels[store.rating_type].equal(store.rating)


@pytest.mark.parametrize(
    'num_val, num_test, sizes',
    [(None, None, (3, 3)), (0.28, 4, (7, 4)), (0, 0.0, (0, 0))],
)
def test_sizes(random_graph, num_val, num_test, sizes):
    data = random_graph(num_edges=25)
    _, val, test = InteractionSplit(num_val, num_test)(data)
    assert (len(labels(val)), len(labels(test))) == sizes


def test_per_user_share(random_graph, rows):
    data = random_graph(num_edges=6000, users=2000)
    train, _, test = InteractionSplit(0, 0.2, 'user')(data)
    degree = Counter(row[0] for row in rows(data))
    held = Counter(user for user, _ in labels(test))
    assert all(abs(held[user] - 0.2 * n) < 1 for user, n in degree.items())
    assert 1050 < held.total() < 1250
    assert {row[0] for row in rows(train)} == degree.keys()


def test_leave_last_out(rows):
    edge_index = torch.tensor([[0, 0, 0, 0, 1, 1, 2], [0, 1, 2, 3, 0, 1, 2]])
    time = torch.tensor([4, 1, 3, 2, 5, 6, 7])
    data = interaction_graph(edge_index, 3, 4, time=time)
    train, val, test = InteractionSplit(method='last')(data)
    assert labels(test) == {(0, 0): 1, (1, 1): 1}
    assert labels(val) == {(0, 2): 1}
    assert rows(train) == [(0, 1, 1), (0, 3, 2), (1, 0, 5), (2, 2, 7)]


def test_by_time(random_graph):
    train, _, test = InteractionSplit(0.1, 0.2, 'time')(random_graph())
    assert sorted(train[RATES].time.tolist()) == list(range(1, 211))
    assert sorted(test[RATES].time.tolist()) == list(range(1, 241))


@pytest.mark.parametrize('method', ['last', 'time'])
@pytest.mark.parametrize(
    'time, message',
    [
        (None, "no 'time'"),
        (torch.tensor([5, 0, 7]), '1 of 3 timestamps are zero'),
        (torch.tensor([5, 5, 5]), 'all timestamps are equal'),
    ],
)
def test_refuses_unknown_times(method, time, message):
    edge_index = torch.tensor([[0, 0, 1], [0, 1, 1]])
    data = interaction_graph(edge_index, 2, 3, time=time)
    with pytest.raises(ValueError, match=message):
        InteractionSplit(method=method)(data)


def test_keeps_own_test_pairs(random_graph, rows):
    data = random_graph()
    leaked = data[RATES].edge_index[:, :5]
    data[RATES].edge_label_index = leaked
    data[RATES].edge_label = torch.arange(5.0)
    train, val, test = InteractionSplit(0.2)(data)
    assert labels(test) == labels(data)
    assert rows(test) == [r for r in rows(data) if r[:2] not in labels(data)]
    assert len(labels(val)) == 59 and len(rows(train)) == 236


def test_keeps_everything_else(random_graph):
    data = random_graph()
    data['user'].x = torch.randn(20, 3)
    data['user', 'knows', 'user'].edge_index = torch.tensor([[0], [1]])
    data[RATES].edge_attr = data[RATES].time.view(-1, 1) * 2.0
    for part in InteractionSplit()(data):
        assert part['user'].x.equal(data['user'].x)
        assert part['knows'].edge_index.tolist() == [[0], [1]]
        assert part['item'].num_nodes == 30
        for store in (part[RATES], part[RATED_BY]):
            assert store.edge_attr.view(-1).equal(store.time * 2.0)


@pytest.mark.parametrize('method', ['random', 'user'])
def test_seed(random_graph, method):
    data = random_graph()
    state = torch.get_rng_state()
    a, b, c = (
        labels(InteractionSplit(method=method, seed=seed)(data)[2])
        for seed in (1, 1, 2)
    )
    assert a == b != c
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    'kwargs, message',
    [
        (dict(num_val=1.0), "'num_val' must be"),
        (dict(num_test=-1), "'num_test' must be"),
        (dict(num_val=float('nan')), "'num_val' must be"),
        (dict(method='latest'), "'method' must be"),
        (dict(num_val=0.5, num_test=0.5, method='user'), 'leaves none'),
        (dict(num_val=200, num_test=100), 'leaves none'),
    ],
)
def test_bad_arguments(random_graph, kwargs, message):
    with pytest.raises(ValueError, match=message):
        InteractionSplit(**kwargs)(random_graph())


def test_any_bipartite_graph(random_graph, rows):
    source = random_graph()[RATES]
    data = HeteroData()
    data['user'].num_nodes, data['movie'].num_nodes = 20, 30
    data['user', 'rates', 'movie'].update(source.to_dict())
    got, expected = InteractionSplit()(data), InteractionSplit()(random_graph())
    assert list(map(rows, got)) == list(map(rows, expected))


def test_gowalla(real_root):
    data = Gowalla(real_root)[0]
    train, val, test = InteractionSplit(num_val=0.1)(data)
    assert train[RATES].edge_index.size(1) == 810_128 - 81_013
    assert val[RATES].edge_label.sum() == 81_013
    assert test[RATES].edge_index.equal(data[RATES].edge_index)
    assert test[RATES].edge_label.sum() == 217_242
    assert (train.id_map.to_raw('item') == data.id_map.to_raw('item')).all()


def test_an_empty_test_set_is_replaced():
    data = interaction_graph(
        torch.tensor([[0, 0, 0], [0, 1, 2]]),
        num_users=1,
        num_items=3,
        time=torch.tensor([30, 10, 20]),
        edge_label_index=torch.empty(2, 0, dtype=torch.long),
    )
    _, val, test = InteractionSplit(method='last')(data)
    assert val[RATES].edge_label_index.tolist() == [[0], [2]]
    assert test[RATES].edge_label_index.tolist() == [[0], [0]]
