import pickle

import pytest
import torch
import torch_geometric.transforms as T
from torch import tensor
from torch_geometric.data import Batch, Data, HeteroData

from torch_geometric_rec.data import (
    RATED_BY,
    RATES,
    IdMap,
    as_interaction_graph,
    interaction_graph,
)

EDGES = [[0, 0, 1], [0, 1, 1]]


def graph(**changes):
    # As many held-out pairs as edges, which makes PyG confuse the two.
    kwargs = dict(
        edge_index=tensor(EDGES),
        num_users=2,
        num_items=3,
        rating=tensor([5, 0.5, 3.5]),
        time=tensor([10, 20, 30]),
        edge_label_index=tensor([[1, 0, 1], [2, 2, 0]]),
        edge_label=tensor([2.0, 5.0, 3.5]),
        edge_label_time=tensor([40, 50, 60]),
        id_map=IdMap({'user': ['a', 'b'], 'item': [7, 8, 9]}),
    )
    return interaction_graph(**{**kwargs, **changes})


def foreign(edge_type, **attrs):
    data = HeteroData()
    data[edge_type[0]].x = torch.ones(2, 4)
    data[edge_type[2]].num_nodes = 3
    data[edge_type].update({'edge_index': tensor(EDGES), **attrs})
    return data


def test_format():
    data = graph()
    assert data.validate()
    assert data.rating_levels.tolist() == [0.5, 2, 3.5, 5]
    assert data[RATED_BY].edge_index.tolist() == EDGES[::-1]
    for store in data.edge_stores:
        assert store.rating.tolist() == [5, 0.5, 3.5]
        assert store.rating_type.tolist() == [3, 0, 2]
        assert store.time.tolist() == [10, 20, 30]
    assert 'edge_label' not in data[RATED_BY]


def test_no_edges_and_no_ids():
    data = interaction_graph(torch.empty(2, 0), 0, 3, rating=torch.empty(0))
    assert data[RATES].rating_type.tolist() == []
    assert data.to_homogeneous().num_nodes == 3
    assert not hasattr(data, 'id_map')


@pytest.mark.parametrize(
    'changes, message',
    [
        (dict(edge_index=EDGES), "'edge_index' must be a tensor"),
        (dict(edge_index=tensor(EDGES).t()), r'\[2, num_pairs\] \(got \[3, 2'),
        (dict(edge_index=tensor(EDGES).float()), 'must hold integers'),
        (dict(edge_index=-tensor(EDGES)), 'holds the user -1'),
        (dict(num_items=2), "'edge_label_index' holds the item 2"),
        (dict(id_map={'user': [1, 2]}), "must be an 'IdMap'"),
        (dict(num_users=-1), "'num_users' must be a whole number"),
        (dict(num_users=3), "2 'user' ids, but the graph has 3"),
        (dict(rating=torch.ones(2)), "'rating' must hold one value for each"),
        (dict(edge_label_time=torch.ones(4)), "'edge_label_time' must hold"),
        (dict(rating=tensor([1, torch.nan, 2])), 'nan at position 1'),
        (dict(edge_label_index=None), "need 'edge_label_index'"),
        (dict(rating_levels=tensor([0.5, 3.5])), 'rating 5 is not among'),
        (dict(rating_levels=tensor([5, 3.5, 0.5])), 'ascending'),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        graph(**changes)


@pytest.mark.parametrize('users', [tensor([1]), tensor([False, True])])
def test_subgraph(users):
    data = graph()
    out = data.subgraph({'user': users}).subgraph({'item': tensor([2, 1])})
    assert out[RATES].edge_index.tolist() == [[0], [1]]
    assert out[RATED_BY].rating_type.tolist() == [2]
    assert out[RATES].edge_label_index.tolist() == [[0], [0]]
    assert out[RATES].edge_label.tolist() == [2]
    assert out[RATES].edge_label_time.tolist() == [40]
    for copied in (out, out.clone(), pickle.loads(pickle.dumps(out.cpu()))):
        assert copied.id_map.to_raw('user').tolist() == ['b']
        assert copied.id_map.to_index('item', [8, 9]).tolist() == [1, 0]
        with pytest.raises(KeyError, match='Unknown item ids: 7'):
            copied.id_map.to_index('item', [7])
    assert out['id_map'].to_raw('item').tolist() == [9, 8]
    assert data[RATES].edge_label.tolist() == [2, 5, 3.5]
    assert data.id_map.to_raw('item').tolist() == [7, 8, 9]


def test_id_map_of_a_subgraph_moves_to_another_graph():
    id_map = graph().subgraph({'item': tensor([2, 0])}).id_map
    data = interaction_graph(tensor(EDGES), 2, 2, id_map=id_map)
    assert data.id_map.to_raw('item').tolist() == [9, 7]


def test_id_map_follows_nodes_that_pyg_drops():
    data = graph(edge_index=tensor([[0, 0, 1], [1, 2, 2]])).without_held_out()
    out = T.RemoveIsolatedNodes()(data)
    assert out.id_map.to_raw('item').tolist() == [8, 9]

    plain = HeteroData.from_dict(data.to_dict())
    out = as_interaction_graph(plain.subgraph({'item': tensor([2, 1, 0])}))
    assert out.id_map.to_raw('item').tolist() == [9, 8, 7]


def test_edge_subgraph_keeps_held_out_pairs():
    out = graph().edge_subgraph({RATES: tensor([2]), RATED_BY: tensor([2])})
    assert out[RATES].rating.tolist() == [3.5]
    assert out[RATES].edge_label.tolist() == [2, 5, 3.5]


def test_to_homogeneous():
    out = graph().to_homogeneous()
    assert out.edge_index.tolist() == [[0, 0, 1, 2, 3, 3], [2, 3, 3, 0, 0, 1]]
    assert out.rating_levels[out.rating_type].tolist() == [5, 0.5, 3.5] * 2
    assert out.edge_label_index.tolist() == [[1, 0, 1], [4, 4, 2]]
    assert out.edge_label.tolist() == [2, 5, 3.5]
    assert out.edge_label_time.tolist() == [40, 50, 60]
    assert 'id_map' not in out


def test_batch():
    batch = Batch.from_data_list([graph(), graph()])
    assert batch[RATES].edge_label_index[0].tolist() == [1, 0, 1, 3, 2, 3]
    assert batch[1].id_map.to_raw('user').tolist() == ['a', 'b']


def test_random_link_split():
    data = graph().without_held_out()
    data[RATES].edge_label = data[RATES].rating
    splits = T.RandomLinkSplit(
        1, 1, neg_sampling_ratio=0, edge_types=RATES, rev_edge_types=RATED_BY
    )(data)
    found = {
        tuple(s[RATES].edge_label_index[:, 0].tolist()): s[RATES].edge_label
        for s in splits
    }
    assert found == {(0, 0): 5, (0, 1): 0.5, (1, 1): 3.5}
    for split in splits:
        assert as_interaction_graph(split) is split
        assert 'edge_label_time' not in split[RATES]


def test_own_format_is_not_copied():
    for data in (graph(), graph(rating=None), T.ToUndirected()(graph())):
        assert as_interaction_graph(data) is data
        assert as_interaction_graph(data, RATES) is data


@pytest.mark.parametrize('undirected', [False, True])
@pytest.mark.parametrize(
    'edge_type',
    [RATES, ('user', 'rates', 'movie'), ('customer', 'buys', 'Items')],
)
def test_foreign_graph(edge_type, undirected):
    data = foreign(
        edge_type,
        rating=tensor([5, 1, 3]),
        edge_weight=tensor([0.5, 1, 2]),
        edge_label_index=tensor([[1], [2]]),
        edge_label=tensor([2.0]),
    )
    data[edge_type[0], 'knows', edge_type[0]].edge_index = tensor([[0], [1]])
    data = T.ToUndirected()(data) if undirected else data
    before = str(data)
    out = as_interaction_graph(data)
    assert str(data) == before
    assert out.edge_types == [RATES, RATED_BY, ('user', 'knows', 'user')]
    assert out['user'].x is data[edge_type[0]].x
    assert out['item'].num_nodes == 3
    assert out.rating_levels.tolist() == [1, 2, 3, 5]
    assert out[RATED_BY].edge_index.tolist() == EDGES[::-1]
    assert out[RATED_BY].rating_type.tolist() == [3, 0, 2]
    assert out[RATED_BY].edge_weight.tolist() == [0.5, 1, 2]
    assert out[RATES].edge_label_index.tolist() == [[1], [2]]
    assert as_interaction_graph(out) is out


def test_only_edges_from_items_to_users():
    data = HeteroData()
    data['book', 'read_by', 'user'].edge_index = tensor([[4, 0], [0, 1]])
    out = as_interaction_graph(data)
    assert out[RATES].edge_index.tolist() == [[0, 1], [4, 0]]
    assert out[RATES].size() == (2, 5)
    assert data.node_types == []


def test_edge_labels_without_pairs_are_ratings():
    data = foreign(('user', 'rates', 'movie'), edge_label=tensor([4, 2, 4]))
    out = as_interaction_graph(data)
    assert out[RATES].rating.tolist() == [4, 2, 4]
    assert 'edge_label' not in out[RATES]


def test_link_labels_are_not_rating_levels():
    data = foreign(
        RATES,
        rating=tensor([4, 2, 4]),
        edge_label_index=tensor([[1, 1], [0, 2]]),
        edge_label=tensor([1.0, 0.0]),
    )
    assert as_interaction_graph(data).rating_levels.tolist() == [2, 4]


def test_edges_removed_in_one_direction_do_not_leak():
    data = graph().subgraph({'item': tensor([1, 0, 2])})
    out = as_interaction_graph(data.edge_subgraph({RATES: tensor([2])}))
    assert out[RATED_BY].edge_index.tolist() == [[0], [1]]
    assert out.rating_levels.tolist() == [0.5, 2, 3.5, 5]
    assert out.id_map.to_raw('item').tolist() == [8, 7, 9]


def test_unclear_sides():
    edge_type = ('author', 'cites', 'paper')
    with pytest.raises(ValueError, match="set 'edge_type' to one of.*cites"):
        as_interaction_graph(foreign(edge_type))
    out = as_interaction_graph(foreign(edge_type), edge_type)
    assert out[RATES].size() == (2, 3)

    data = foreign(('user', 'buys', 'item'))
    data['user', 'views', 'item'].edge_index = tensor(EDGES)
    with pytest.raises(ValueError, match="set 'edge_type'"):
        as_interaction_graph(data)
    with pytest.raises(ValueError, match="'edge_type' must be one of"):
        as_interaction_graph(data, RATES)
    with pytest.raises(ValueError, match='no edges between two node types'):
        as_interaction_graph(HeteroData())
    with pytest.raises(TypeError, match="got 'Data'"):
        as_interaction_graph(Data())
