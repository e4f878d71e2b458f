from collections import Counter

import pytest
import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATES, IdMap, interaction_graph
from torch_geometric_rec.datasets import MovieLens
from torch_geometric_rec.transforms import KCore


def plain_core(pairs, k, k_item):
    while True:
        users, items = (Counter(p[end] for p in pairs) for end in (0, 1))
        kept = {(u, i) for u, i in pairs if users[u] >= k}
        kept = {(u, i) for u, i in kept if items[i] >= k_item}
        if kept == pairs:
            return pairs
        pairs = kept


@pytest.mark.parametrize('seed', range(10))
def test_equals_a_plain_loop_in_raw_ids(random_graph, rows, seed):
    data = random_graph(seed, num_edges=110, repeats=True)
    data.id_map = IdMap({'user': range(100, 120), 'item': range(200, 230)})
    core = plain_core({row[:2] for row in rows(data)}, 3, 2)

    out = KCore(2)(KCore(3, 2)(data))
    users, items = (out.id_map.to_raw(key) for key in ('user', 'item'))
    got = [(users[u] - 100, items[i] - 200, *x) for u, i, *x in rows(out)]
    assert got == [row for row in rows(data) if row[:2] in core]
    assert out['user'].num_nodes == len({user for user, _ in core})
    assert out['item'].num_nodes == len({item for _, item in core})


@pytest.mark.parametrize('plain', [False, True])
def test_everything_follows_the_nodes(plain):
    # Users 1 and 2 share items 1 and 2; user 0 and item 0 are a tail.
    data = interaction_graph(
        torch.tensor([[0, 0, 1, 1, 2, 2], [0, 1, 1, 2, 1, 2]]),
        num_users=3,
        num_items=3,
        edge_label_index=torch.tensor([[0, 2], [2, 1]]),
        edge_label=torch.tensor([4.0, 5.0]),
    )
    data['user'].x = torch.tensor([[10.0], [11.0], [12.0]])
    data['user', 'knows', 'user'].edge_index = torch.tensor([[0, 1], [1, 2]])
    if plain:
        data = HeteroData.from_dict(data.to_dict())

    out = KCore(2)(data)
    assert out['user'].x.tolist() == [[11], [12]]
    assert out['knows'].edge_index.tolist() == [[0], [1]]
    assert out[RATES].edge_label_index.tolist() == [[1], [0]]
    assert out[RATES].edge_label.tolist() == [5]
    assert data['user'].num_nodes == 3


def test_refusals(random_graph):
    with pytest.raises(ValueError, match='leaves no interactions'):
        KCore(25)(random_graph())
    with pytest.raises(ValueError, match="'k' must be an integer"):
        KCore(2.5)


def test_movielens_20_core(real_root):
    # The sizes that the SGNN paper gives, over all ratings.
    data = MovieLens(real_root, '1m')[0]
    store = data[RATES]
    pairs = torch.cat([store.edge_index, store.edge_label_index], dim=1)
    out = KCore(20)(interaction_graph(pairs, *store.size()))
    assert (out['user'].num_nodes, out['item'].num_nodes) == (6022, 3043)
