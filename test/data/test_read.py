"""What `read_interactions` makes of good input, in all its forms."""

import csv
import gzip
import os
import random
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import coo_array, csr_matrix
from torch_geometric.transforms import RandomLinkSplit

from torch_geometric_rec import read_interactions
from torch_geometric_rec.data import RATED_BY, RATES, parse_ids

HEADER = 'userId,movieId,rating,timestamp\n'
BODY = 'José,10,4.5,1615716000\nAnn,9,0,1615807800\nJosé,9,-1,1617267600\n'
CLEAN = HEADER + BODY
ROWS = [
    ('José', 10, 4.5, 1615716000),
    ('Ann', 9, 0, 1615807800),
    ('José', 9, -1, 1617267600),
]


def rows(data):
    store = data[RATES]
    columns = [
        data.id_map.to_raw('user', store.edge_index[0]),
        data.id_map.to_raw('item', store.edge_index[1]),
        *(store[key] for key in ('rating', 'time') if key in store),
    ]
    return list(zip(*(column.tolist() for column in columns)))


@pytest.fixture
def read(tmp_path):
    def read(content, name='ratings.csv', **kwargs):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if type(content) is str else content)
        return rows(read_interactions(path, **kwargs))

    return read


def with_dates(*dates):
    text = CLEAN
    for row, date in zip(ROWS, dates):
        text = text.replace(str(row[3]), date)
    return text


SAME = {
    'clean': CLEAN,
    'bom': CLEAN.encode('utf-8-sig'),
    'latin-1': CLEAN.encode('latin-1'),
    'latin-1 after 1 MB': (HEADER + '\n' * 2**20 + BODY).encode('latin-1'),
    'named charset': 'charset=latin1\n' + CLEAN,
    'utf-16': CLEAN.encode('utf-16'),
    'utf-16-be': ('\ufeff' + CLEAN).encode('utf-16-be'),
    'crlf': CLEAN.replace('\n', '\r\n'),
    'cr': CLEAN.replace('\n', '\r'),
    'mixed line ends': HEADER + BODY.replace('\n', '\r\n'),
    'no last line end': CLEAN.strip(),
    'decimal comma': CLEAN.replace(',', ';').replace('.', ','),
    'decimal comma, no header': BODY.replace(',', ';').replace('.', ','),
    'quoted decimal comma': CLEAN.replace('4.5', '"4,5"'),
    'tabs': CLEAN.replace(',', '\t'),
    'bars': CLEAN.replace(',', '|'),
    'colons': BODY.replace(',', '::'),
    'spaces': BODY.replace(',', ' '),
    'aligned': ' ' + CLEAN.replace(',', '   ').replace('\n', ' \n '),
    'padded': CLEAN.replace(',', ' , '),
    'quoted': '"'
    + CLEAN.strip().replace(',', '","').replace('\n', '"\n"')
    + '"',
    'no header': BODY,
    'title': 'Ratings, "final", May, v2, by Ann\n\nExported:,today\n' + CLEAN,
    'title above spaces': 'Ratings, May\n' + CLEAN.replace(',', ' '),
    'blank rows': '\n,,,\n' + CLEAN.replace('\n', '\n\n  \n,,,\n'),
    'header words': 'User ID, MOVIE_ID ,Rating (stars),Timestamp\n' + BODY,
    'recbole': 'user_id:token\titem_id:token\trating:float\ttimestamp:float\n'
    + BODY.replace(',', '\t').replace('\n', '.0\n'),
    'extra column': CLEAN.replace('\n', ',"a, ""b""\nc"\n'),
    'some rows short': HEADER.replace('\n', ',note\n') + BODY,
    'trailing separator': CLEAN.replace('\n', ',\n'),
    'ids as floats': CLEAN.replace(',10,', ',1e+01,').replace(',9,0', ',9.0,0'),
    'iso': with_dates(
        '2021-03-14 10:00:00', '2021-03-15T13:30+02:00', '2021-04-01T09:00:00Z'
    ),
    'day first': with_dates(
        '14/03/2021 10:00', '15/03/2021 11:30', '01/04/2021 09:00:00'
    ),
    'month first': with_dates(
        '3/14/21 10:00 AM', '3/15/21 11:30 AM', '4/1/21 9:00 AM'
    ),
    'month names': with_dates(
        '14 Mar 2021 10:00', '15 Mar 2021 11:30', '1 Apr 2021 09:00'
    ),
}


@pytest.mark.parametrize('form', SAME)
def test_same_as_a_clean_file(read, form):
    assert read(SAME[form]) == ROWS


def test_gzip_and_awkward_paths(read):
    assert read(gzip.compress(CLEAN.encode()), 'ratings.csv.GZ') == ROWS
    assert read('user,item\nx,y\n', 'c0=z/a1.csv') == [('x', 'y')]
    assert read(CLEAN, 'c0=z/a[1].csv') == ROWS
    assert read(CLEAN, "c0=z/it's); --.csv") == ROWS


def test_frame_and_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, columns=['user', 'item', 'rating', 'time'])
    before = frame.copy()
    assert rows(read_interactions(frame)) == ROWS
    assert frame.equals(before)
    assert rows(read_interactions(pd.DataFrame(ROWS))) == ROWS
    assert rows(read_interactions(frame.set_index(['user', 'item']))) == ROWS

    time = pd.to_datetime(frame.time, unit='s', utc=True).dt.tz_convert('CET')
    frame = frame.assign(time=time).astype({'user': 'category', 'item': float})
    assert rows(read_interactions(frame)) == ROWS
    duckdb.from_df(frame).write_parquet(str(tmp_path / 'a.parquet'))
    path = (tmp_path / 'a.parquet').rename(tmp_path / '[a].parquet')
    assert rows(read_interactions(path)) == ROWS


def test_matrix():
    matrix = coo_array(([2.5, 0.0], ([0, 2], [1, 0])), shape=(4, 3))
    data = read_interactions(matrix)
    assert rows(data) == [(0, 1, 2.5), (2, 0, 0)]
    assert (data['user'].num_nodes, data['item'].num_nodes) == (4, 3)
    assert rows(read_interactions(matrix, rating=False)) == [(0, 1), (2, 0)]
    assert rows(read_interactions(csr_matrix(np.eye(2)))) == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    'cells, ids',
    [
        (['007', '7', 'NA', str(10**18 + 1)], None),
        (['null', '#1', "'a'", '1E5', '1.000'], None),
        (['1', '1.000'], None),
        ([f'{10**18 + 1}.0', str(10**18), '-3'], [10**18 + 1, 10**18, -3]),
        ([str(2**64 + 1), '0'], [2**64 + 1, 0]),
    ],
)
def test_ids_come_back_as_given(read, cells, ids):
    text = 'user,item\n' + ''.join(f'{cell},a\n' for cell in cells)
    assert read(text) == [(raw, 'a') for raw in ids or cells]


@pytest.mark.parametrize(
    'ids',
    [['1', '2', ' 2'], [10**18 + 1, 10**18], [2**70, 1], [10**18 + 1, 2.0]],
)
def test_frame_ids_keep_their_type(ids):
    frame = pd.DataFrame({'user': pd.Series(ids, dtype=object), 'item': 0})
    assert rows(read_interactions(frame)) == [(raw, 0) for raw in ids]


def test_ids_whose_hashes_collide(read, monkeypatch):
    monkeypatch.setattr(parse_ids, 'HASHES', ['strlen', parse_ids.HASHES[-1]])
    assert read('user,item\nab,1\ncd,2\n') == [('ab', 1), ('cd', 2)]


def test_commas_beside_spaces_need_no_keyword(read):
    assert read('Ann Lee,7\n') == [('Ann Lee', 7)]
    assert read('User 1,7,4\n') == [('User 1', 7, 4)]
    assert read('user,item\nUser 1,7\n') == [('User 1', 7)]


def test_columns_named_by_numbers():
    frame = pd.DataFrame({0: [5], 2: [6], 3: [7]})
    with pytest.raises(ValueError, match="item='2'"):
        read_interactions(frame, user=0, item=2)
    assert rows(read_interactions(frame, user=0, item='2')) == [(5, 6)]


def test_choosing_columns(read):
    text = '"a""; DROP",Käufer,Note,Tag\n' + BODY
    named = dict(user='a"; DROP', item='käufer', rating='Note', time='Tag')
    assert read(text, **named) == ROWS
    assert read(text, user=0, item=1, rating=2, time=3) == ROWS
    assert read(text, user=1, item=0) == [(r[1], r[0]) for r in ROWS]
    assert read(CLEAN, rating=False, time=False) == [r[:2] for r in ROWS]
    assert read(BODY, user=1, item=0) == [(i, u, *x) for u, i, *x in ROWS]
    assert read('1,2,1615716000\n', time=2) == [(1, 2, 1615716000)]


@pytest.mark.parametrize(
    'content, kwargs, expected',
    [
        ('1~2\n', dict(sep='~'), (1, 2)),
        ('1 10 4,5\n', dict(sep=' '), (1, 10, 4.5)),
        ('1 10 4,5\n', dict(sep=','), ('1 10 4', 5)),
        ('"a b"  2\n', dict(sep=r'\s+'), ('a b', 2)),
        ('Зима,2\n'.encode('cp1251'), dict(encoding='cp1251'), ('Зима', 2)),
        ('1;2;1.234,5\n', dict(decimal=','), (1, 2, 1234.5)),
        ('1;2;1,234\n', dict(decimal='.'), (1, 2, 1234)),
        ('a,b\n', dict(header=False), ('a', 'b')),
        ('0,1\n5,6\n', dict(header=True, user=0, item=1), (5, 6)),
        ('"My data\n1,2\n', dict(skip_rows=1), (1, 2)),
        ('"a\t2\n', dict(quoted=False), ('"a', 2)),
        (
            '1,2,02/01/1970\n',
            dict(time=2, time_format='%d/%m/%Y'),
            (1, 2, 86400),
        ),
    ],
)
def test_keywords_overrule(read, content, kwargs, expected):
    assert read(content, **kwargs) == [expected]


@pytest.mark.parametrize(
    'kwargs, merged',
    [
        (dict(), (4, 30)),
        (dict(time=False), (2,)),
        (dict(repeats='first'), (2, 10)),
        (dict(repeats='mean'), (3, 30)),
        (dict(repeats='sum'), (12, 30)),
        (dict(repeats='sum', rating=False), (4, 30)),
    ],
)
def test_repeats(read, capsys, kwargs, merged):
    text = 'a,x,1,20\nb,x,5,1\na,x,5,30\na,x,4,30\na,x,2,10\n'
    result = sorted(read(text, **kwargs))
    assert len(result) == 2 and result[0] == ('a', 'x', *merged)
    assert 'Repeated pairs: 3 rows' in capsys.readouterr().out


@pytest.mark.parametrize('second', ['1615716000', '2021-03-14 10:00:00'])
def test_latest_within_a_second(read, second):
    text = f'a,x,1,{second}.9\na,x,2,{second}.1\n'
    assert read(text) == [('a', 'x', 1, 1615716000)]


def test_summary(read, capsys):
    read('user,note,item,plays\n1,,2,30\n1,,3,1\n')
    assert capsys.readouterr().out == (
        'Read 2 rows: 1 users, 2 items, 2 interactions, 2 rating levels from '
        "1 to 30.\nColumns: user='user', item='item', rating='plays'; "
        "not used: 'note'.\n"
    )
    read(CLEAN, verbose=False)
    assert capsys.readouterr().out == ''


@pytest.mark.parametrize('seed', [*range(20), 68])
def test_round_trip_through_the_csv_module(tmp_path, seed):
    rng = random.Random(seed)

    def text(letters):
        return f'é{"".join(rng.choices(letters, k=rng.randrange(6)))}z'

    users = [text('ab,;:|"\'#\\ \t') for _ in range(8)]
    latest, path = {}, tmp_path / 'a.csv'
    encoding = rng.choice(['utf-8', 'utf-8-sig', 'utf-16', 'latin-1'])
    with open(path, 'w', encoding=encoding, newline='') as file:
        writer = csv.writer(
            file,
            delimiter=rng.choice(',;\t'),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        writer.writerows([text('a "\n')] for _ in range(rng.randrange(3)))
        writer.writerow(['user', 'review', 'item', 'rating'])
        for _ in range(rng.randrange(1, 200)):
            pair = rng.choice(users), rng.randrange(9)
            latest[pair] = rng.randrange(10) / 2
            writer.writerow([pair[0], text('a,"\n'), pair[1], latest[pair]])
    expected = sorted((*pair, rating) for pair, rating in latest.items())
    assert sorted(rows(read_interactions(path))) == expected


def test_works_with_pyg():
    frame = pd.DataFrame(
        [(f'u{i % 5}', i % 7, i % 10 / 2 + 0.5) for i in range(30)]
    )
    data = read_interactions(
        frame, item_features=pd.DataFrame({'id': [1], 'a': 2})
    )
    assert data.validate() and len(data.rating_levels) == 10
    part = data.subgraph({'user': torch.tensor([3])})
    assert rows(part) == [row for row in rows(data) if row[0] == 'u3']
    graph = data.to_homogeneous()
    assert data.rating_levels[graph.rating_type].equal(graph.rating)
    split = RandomLinkSplit(
        0.1,
        0.2,
        neg_sampling_ratio=0.0,
        edge_types=RATES,
        rev_edge_types=RATED_BY,
    )
    assert split(data)[0][RATED_BY].edge_index.size(1) == 21


def test_movielens_files(real_root, tmp_path):
    archive = 'ml-latest-small/ml-latest-small.zip'
    archive = Path(os.environ['TORCH_GEOMETRIC_REC_MIRROR']) / archive
    if not archive.is_file():
        pytest.skip('needs a mirror that is a folder')
    with zipfile.ZipFile(archive) as files:
        files.extractall(tmp_path)
    folder = tmp_path / 'ml-latest-small'
    data = read_interactions(
        folder / 'ratings.csv', item_features=folder / 'movies.csv'
    )
    assert data[RATES].num_edges == 100_836 and len(data.rating_levels) == 10
    assert data['user'].num_nodes == 610 and data['item'].x.shape == (9724, 20)
    assert data.id_map.titles('item')[0] == 'Toy Story (1995)'
