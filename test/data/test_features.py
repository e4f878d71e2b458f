import pandas as pd
import pytest

from torch_geometric_rec import read_interactions

RATINGS = pd.DataFrame({'buyer': ['bo', 'al', 'cy'], 'item': [30, 10, 20]})


def read(**kwargs):
    return read_interactions(RATINGS, user='buyer', **kwargs)


def test_joins_by_id(tmp_path, capsys):
    path = tmp_path / 'items.csv'
    path.write_text(
        'Title;Item ID;Price;Genres\n'
        'Zoë;20;1,5;b|a\n'
        'Unrated;x1;9;c\n'
        '"A; B";10.0;n/a;b\n'
        '1984;30;2;\n',
        encoding='latin-1',
    )
    users = pd.DataFrame(
        {'age': [40, 30], 'zip': ['02', '01'], 'paid': [True, False]},
        index=pd.Index(['cy', 'al'], name='buyer'),
    )
    data = read(user_features=users, item_features=path)
    assert data['item'].x.tolist() == [[0, 0, 1], [1.5, 1, 1], [2, 0, 0]]
    assert data.id_map.titles('item').tolist() == ['A; B', 'Zoë', '1984']
    assert data['user'].x.tolist() == [[30, 1, 0, 0], [0] * 4, [40, 0, 1, 1]]
    summary = capsys.readouterr().out
    assert "'Price': numbers (1 missing); 'Genres': 2 categories" in summary
    assert 'Users with no row: 1' in summary


def test_recbole_sequences_and_titles_alone(tmp_path):
    path = tmp_path / 'a.item'
    path.write_text('item_id:token\tclass:token_seq\n10\tb a\n30\tb\n')
    users = pd.DataFrame({'user': ['al'], 'name': ['Al']})
    data = read(item_features=path, user_features=users)
    assert data['item'].x.tolist() == [[1, 1], [0, 0], [0, 1]]
    assert 'x' not in data['user']
    assert data.id_map.titles('user').tolist() == ['Al', '', '']


@pytest.mark.parametrize(
    'columns, message',
    [
        ({'item': [10, 10], 'a': 1}, 'has several rows'),
        ({'item': [1, 2], 'a': 1}, 'none of the item ids'),
        ({'item': [10], 'a': [[1, 2]]}, 'neither finite numbers'),
        ({'price': [10, 20]}, "give one column the name 'item'"),
        ({'item': [10], 'a': '|'.join(map(str, range(1001)))}, '1,001 diff'),
    ],
)
def test_refusals(columns, message):
    with pytest.raises(ValueError, match=f'{message}.*item_features'):
        read(item_features=pd.DataFrame(columns))
