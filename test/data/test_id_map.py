import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from torch_geometric_rec.data import IdMap

IDS = [
    ['007', '7', 'NA', '', 'é\0\n', str(10**18 + 1)],
    [10**18 + 1, 10**18, -3, 7],
    [2**64 + 1, 2**64, 2**63, -1],
]


def reloaded(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    buffer.seek(0)
    return torch.load(buffer, weights_only=True)


@pytest.mark.parametrize('ids', IDS)
@pytest.mark.parametrize(
    'through',
    [
        lambda id_map: id_map,
        reloaded,
        lambda id_map: IdMap.from_dict(reloaded(id_map.to_dict())),
        lambda id_map: pickle.loads(pickle.dumps(id_map)),
        copy.deepcopy,
    ],
)
def test_ids_come_back_as_given(ids, through):
    id_map = through(IdMap({'user': ids}))
    raw = id_map.to_raw('user').tolist()
    assert raw == ids
    assert list(map(type, raw)) == list(map(type, ids))
    index = id_map.to_index('user', ids[::-1])
    assert index.tolist() == list(range(len(ids)))[::-1]


@pytest.mark.parametrize(
    'container', [list, tuple, np.array, pd.Series, pd.Index, torch.tensor]
)
def test_containers(container):
    id_map = IdMap({'item': container([30, 10, 20])})
    assert id_map.to_index('item', container([20, 30])).tolist() == [2, 0]


def test_shapes_are_kept():
    id_map = IdMap({'item': np.array(['ab', 'c'])}, {'item': ['A', None]})
    assert id_map.to_index('item', 'ab').tolist() == 0
    assert id_map.to_index('item', []).tolist() == []
    assert id_map.to_raw('item', 1) == 'c'
    assert id_map.to_raw('item', []).tolist() == []
    assert id_map.to_raw('item', [[1], [0]]).tolist() == [['c'], ['ab']]
    assert id_map.titles('item', torch.tensor([1, 0])).tolist() == ['', 'A']
    assert id_map.titles('item', torch.tensor([0])).tolist() == ['A']


def test_unknown_ids():
    id_map = IdMap({'user': [7, 10**18 + 1], 'item': ['7']})
    with pytest.raises(KeyError, match='Unknown user ids: 8, 9'):
        id_map.to_index('user', [8, 7, 9, 8])
    with pytest.raises(KeyError, match='Unknown user ids: 8'):
        id_map.to_index('user', 8)
    with pytest.raises(KeyError, match='14 and 95 more'):
        id_map.to_index('user', range(10, 110))
    with pytest.raises(KeyError, match="'7' .the known ids are integers"):
        id_map.to_index('user', ['7'])
    with pytest.raises(KeyError, match='7 .the known ids are strings'):
        id_map.to_index('item', [7])
    # 1e18 is the float nearest to the second id, and must not match it.
    index = id_map.to_index('user', np.array([7.0, 1e18]), strict=False)
    assert index.tolist() == [0, -1]


def test_identity():
    id_map = IdMap.identity(user=2, item=4).select({'item': [3, 1]})
    assert id_map.to_raw('user').tolist() == [0, 1]
    assert id_map.to_raw('item').tolist() == [3, 1]


def test_select():
    id_map = IdMap({'user': [5], 'item': list('abcd')}, {'item': list('ABCD')})
    part = id_map.select({'item': torch.tensor([3, 0, 2])})
    part = reloaded(part.select({'item': torch.tensor([True, False, True])}))
    assert str(part) == 'IdMap(user=1, item=2)'
    assert part.titles('item').tolist() == ['D', 'C']
    index = part.to_index('item', list('abcde'), strict=False)
    assert index.tolist() == [-1, -1, 1, 0, -1]
    assert id_map.to_raw('item').tolist() == list('abcd')


def test_bad_input():
    with pytest.raises(ValueError, match="Repeated 'user' ids: 2"):
        IdMap({'user': [2, 1, 2]})
    with pytest.raises(ValueError, match="Repeated 'user' ids: 'a'"):
        IdMap({'user': ['a', 'b', 'a']})
    with pytest.raises(TypeError, match=r'all strings \(got int, str'):
        IdMap({'user': [1, 'a']})
    with pytest.raises(TypeError, match='got float'):
        IdMap({'user': np.array([1.5])})
    with pytest.raises(ValueError, match="1 titles for 2 'user' ids"):
        IdMap({'user': [1, 2]}, {'user': ['a']})

    id_map = IdMap({'user': [1, 2]})
    assert not id_map.has_titles('user')
    with pytest.raises(KeyError, match='have no titles'):
        id_map.titles('user')
    with pytest.raises(KeyError, match="node type 'movie'"):
        id_map.to_raw('movie')
    for index in (-1, 2):
        with pytest.raises(IndexError, match=f'has the index {index}'):
            id_map.to_raw('user', [0, index])
