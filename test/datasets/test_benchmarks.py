from pathlib import Path

import pytest
import torch
import torch_geometric.transforms as T

from torch_geometric_rec.data import RATED_BY, RATES, as_interaction_graph
from torch_geometric_rec.datasets import AmazonBook, get_dataset
from torch_geometric_rec.datasets.ngcf_split import read_ids, read_pairs

# Users, items, training pairs, test pairs and rating levels, as published.
COUNTS = {
    'ml-100k': (943, 1_682, 80_000, 20_000, 5),
    'ml-1m': (6_040, 3_706, 900_188, 100_021, 5),
    'ml-latest-small': (610, 9_724, 90_752, 10_084, 10),
    'ml-1m-sgnn': (6_022, 3_043, 796_244, 99_455, 0),
    'flixster': (3_000, 3_000, 23_556, 2_617, 10),
    'douban': (3_000, 3_000, 123_202, 13_689, 5),
    'yahoo-music': (3_000, 3_000, 4_802, 533, 71),
    'gowalla': (29_858, 40_981, 810_128, 217_242, 0),
    'yelp2018': (31_668, 38_048, 1_237_259, 324_147, 0),
    'amazon-electronics': (20_247, 11_589, 279_421, 33_986, 0),
    'synthetic': (1_000, 800, 36_000, 4_000, 5),
}


@pytest.fixture(params=COUNTS, scope='module')
def name(request):
    return request.param


@pytest.fixture
def data(name, request):
    root = '' if name == 'synthetic' else request.getfixturevalue('real_root')
    return get_dataset(name, root)[0]


def cells(*pair_sets):
    user, item = torch.cat(pair_sets, dim=1)
    return user * 10**6 + item


def test_counts(name, data):
    store = data[RATES]
    levels = getattr(data, 'rating_levels', [])
    counts = (store.num_edges, len(store.edge_label), len(levels))
    assert (*store.size(), *counts) == COUNTS[name]
    assert data.edge_types == [RATES, RATED_BY]
    assert as_interaction_graph(data) is data
    every_pair = cells(store.edge_index, store.edge_label_index)
    assert len(every_pair.unique()) == len(every_pair)
    if len(levels) == 0:
        assert store.edge_label.eq(1).all()


def test_subgraph(data):
    users = torch.arange(1, data['user'].num_nodes, 2)
    out = data.subgraph({'user': users})
    user, item = data[RATES].edge_label_index
    kept = user % 2 == 1
    expected = torch.stack([user[kept] // 2, item[kept]])
    assert out[RATES].edge_label_index.equal(expected)
    assert out[RATES].edge_label.equal(data[RATES].edge_label[kept])
    assert out.id_map.to_raw('user', 0) == data.id_map.to_raw('user', 1)


def test_to_homogeneous(data):
    out = data.to_homogeneous()
    assert out.edge_label.equal(data[RATES].edge_label)
    if 'rating' in out:
        ratings = out.rating_levels[out.rating_type]
        assert ratings.equal(data[RATES].rating.repeat(2))


def test_random_link_split(data):
    split = T.RandomLinkSplit(
        100,
        100,
        neg_sampling_ratio=0,
        edge_types=RATES,
        rev_edge_types=RATED_BY,
    )
    _, val, _ = split(data.without_held_out())
    assert as_interaction_graph(val) is val
    assert val[RATED_BY].num_edges == data[RATES].num_edges - 200
    graph = cells(val[RATED_BY].edge_index.flip(0))
    assert not torch.isin(graph, cells(val[RATES].edge_label_index)).any()

    split.key = 'link'
    val = split(data)[1][RATES]
    assert val.link.tolist() == [1] * 100
    assert val.edge_label_index.equal(data[RATES].edge_label_index)


@pytest.mark.parametrize(
    'name, side_edges, unseen, rmse_of_mean',
    [
        ('flixster', {'user': 59_354, 'item': 50_918}, [36, 11], 1.073),
        ('douban', {'user': 2_690}, [0, 0], 0.911),
        ('yahoo-music', {'item': 56_890}, [66, 82], 22.3),
    ],
)
def test_monti(real_root, name, side_edges, unseen, rmse_of_mean):
    data = get_dataset(name, real_root, side_graphs=True)[0]
    assert {
        edge_type[0]: store.num_edges
        for edge_type, store in data.edge_items()
        if edge_type[1] == 'similar_to'
    } == side_edges
    store = data[RATES]
    # The matrices are square, so only this shows a swap of users and items.
    assert unseen == [
        torch.isin(test, train, invert=True).sum()
        for train, test in zip(store.edge_index, store.edge_label_index)
    ]
    rmse = (store.edge_label - store.rating.mean()).square().mean().sqrt()
    assert float(rmse) == pytest.approx(rmse_of_mean, rel=3e-3)


@pytest.mark.parametrize('name', ['amazon-electronics', 'ml-1m-sgnn'])
def test_validation_pairs(real_root, name):
    test = get_dataset(name, real_root)[0][RATES]
    val = get_dataset(name, real_root, split='val')[0][RATES]
    assert val.edge_index.equal(test.edge_index)
    every_pair = cells(
        test.edge_index, test.edge_label_index, val.edge_label_index
    )
    assert len(every_pair.unique()) == COUNTS[name][2] + 2 * COUNTS[name][3]


def test_gowalla_ids(real_root):
    id_map = get_dataset('gowalla', real_root)[0].id_map
    assert id_map.to_index('user', ['5258', '343']).tolist() == [1, 0]
    assert id_map.to_raw('item', [0, 1]).tolist() == ['8975', '9190']


def test_amazon_book_files(real_root):
    # All but the training file, which a mirror need not have.
    raw_dir = Path(real_root, 'amazon-book-parts')
    for file in AmazonBook.files[1:]:
        file.fetch(AmazonBook.folder, raw_dir)
    users, items = read_pairs(raw_dir / 'test.txt')
    assert (len(items), len(users.unique())) == (603_378, 52_643 - 4)
    assert 13647 not in users
    item_ids = read_ids(raw_dir / 'item_list.txt')
    assert (len(item_ids), item_ids[0]) == (91_599, '0060090383')


def test_unknown_name(tmp_path):
    with pytest.raises(ValueError, match="one of 'ml-100k'.*got 'netflix'"):
        get_dataset('netflix', tmp_path)
