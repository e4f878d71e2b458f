"""What `read_interactions` refuses, and how it says so."""

import gzip

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from torch_geometric_rec import read_interactions
from torch_geometric_rec.data import text_file

RATED = 'user,item,rating\n1,2,3\n'
TIMED = 'user,item,date\n'

BAD = [
    ('', 'it is empty'),
    ('\n,,\n', 'it is empty'),
    ('user,item\n', 'it has no rows'),
    (RATED + ',2,3\n', "line 3, column 'user': an empty cell is no id"),
    (RATED + '7\n1,3,3\n', "line 3, column 'item': an empty cell"),
    (
        RATED + '\n,,\n1,3,good\n',
        "line 5, column 'rating': 'good'.*rating=False",
    ),
    (RATED + '1,3,\n1,4,nan\n1,5,1e99\n', r'line 3 \(and 2 more\)'),
    ('T\n\nuser,item,note\n1,2,"a\nb"\n1,,c\n', "line 6, column 'item'"),
    (RATED + '1,3,4,5\n', "line 3.*'5' is one cell more"),
    (RATED + '1,3,4,5,6\n', 'line 3 has more cells'),
    ('1,2\n1,3\n1,4,5\n', 'line 3.*one cell more'),
    ('user,item,note\n1,2,"open\n1,3,b\n', 'line 2 has a stray quote'),
    ('user,item\n1,"a\n1,b"\n', 'line 2.*line break'),
    ('1,2\nuser,item\n3,4\n', 'line 1 looks like data.*skip_rows=1'),
    ('user,item\n1,2\nuser,item\n3,4\n', 'line 3.*repeats the header'),
    ('user,item\n1.23457E+11,2\n', 'line 2.*rounded'),
    ('user;item;plays\n1;2;1,234\n1;3;7\n', 'line 2.*decimal='),
    ('user;item;plays\n1;2;1.234\n1;3;7\n', 'line 2.*decimal='),
    ('user;item;plays\n1;2;1.5\n1;3;2,5\n', 'line 3.*decimal='),
    (TIMED + '1,2,01/01/2024\n1,3,01/02/2024\n', 'line 3.*day and month'),
    (TIMED + '1,2,13/01/2024\n1,3,01/13/2024\n', 'line 3.*is not a date'),
    (TIMED + '1,2,2024-01-01\n1,3,2024-02-30\n', 'line 3.*time_format='),
    (TIMED + '1,2,2024-01-01 01:00:00 PM\n1,3,\n', 'is not a date'),
    (TIMED + '1,2,1615716000\n1,3,\n', 'line 3.*time=False'),
    (TIMED + '1,2,44269.41\n', 'format the column as dates'),
    ('1,2,1615716000\n', 'pass time=2'),
    ('1,2,3,4,5\n', 'Give positions'),
    ('ann,tea\nbob,jam\n', 'header=True or header=False'),
    ('Sales,2021\n1,2\n3,4\n', 'first row.*Sales'),
    ('u1,POST\nu2,123\nu1,124\n', 'first row.*POST'),
    ('ann,tea,\nbob,jam,4\n', 'first row.*tea'),
    ('1 10 4,5\n2 11 3,0\n', "Pass sep=' ' or sep=','"),
    ('a x 4,5 1615716000\nb y 3 1615716001\nc x 1,5 7\n', "Pass sep=' '"),
    ('1;Smith, J;4,5\n2;Doe, A;3,5\n', "Pass sep=';'"),
    ('user,item,date,time\n1,2,2021-03-14,900\n', "'date' and 'time'.*time="),
    (TIMED + '1,2,1.61572E+12\n', 'line 2.*time that has been rounded'),
    ('a,b\n1,2\n', r"no user column among the columns \['a', 'b'\]"),
    ('user,track_id,artist_id\n1,2,3\n', "'track_id' and 'artist_id'.*item="),
    ('user,item\n' + 'x' * 2**22, 'a line has over'),
    ('a,' * 5000 + '1\n', 'over 5,000 columns'),
]


@pytest.mark.parametrize('text, message', BAD, ids=[m for _, m in BAD])
def test_bad_text(tmp_path, text, message):
    path = tmp_path / 'bad.csv'
    path.write_text(text)
    with pytest.raises(ValueError, match=f'bad.csv.*{message}'):
        read_interactions(path)


@pytest.mark.parametrize(
    'name, content, message',
    [
        ('a.csv.gz', gzip.compress(RATED.encode())[:-9], 'complete gzip'),
        ('a.csv', RATED.encode('utf-32'), 'not UTF-8.*encoding='),
        ('a.parquet', b'not a Parquet file', 'magic bytes'),
        ('a.xlsx', b'PK', 'pass the DataFrame'),
        ('a.csv', 'é,1\n'.encode() + b'\n' * 2**21 + b'\xe9,1\n', 'encoding='),
    ],
    ids=['gzip', 'utf-32', 'parquet', 'xlsx', 'two encodings'],
)
def test_bad_bytes(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f'{name}.*{message}'):
        read_interactions(tmp_path / name)


def test_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, 'MAX_CHARACTERS', 1000)
    (tmp_path / 'a.gz').write_bytes(gzip.compress(b'1,2\n' * 1000))
    with pytest.raises(ValueError, match='over 1,000 characters'):
        read_interactions(tmp_path / 'a.gz')


def test_a_path_is_one_local_file(tmp_path):
    (tmp_path / 'a.csv').write_text(RATED)
    for path in (tmp_path / '*.csv', tmp_path, (tmp_path / 'a.csv').as_uri()):
        with pytest.raises(FileNotFoundError, match='is not a file'):
            read_interactions(path)


@pytest.mark.parametrize(
    'kwargs, message',
    [
        (dict(), r"row 1 \(from 0\), column 'item': an empty cell"),
        (dict(item='film'), "item='film' is not among the columns"),
        (dict(item=2), 'item=2 is not among'),
        (dict(user=0, item='user'), 'two roles'),
        (dict(repeats='max'), "'repeats' must be one of"),
        (dict(header=0), "'header' must be one of"),
        (dict(skip_rows=-1), "'skip_rows' must be"),
    ],
)
def test_bad_frame_or_keyword(kwargs, message):
    frame = pd.DataFrame({'user': [1, 2], 'item': [3, np.nan]})
    with pytest.raises(ValueError, match=message):
        read_interactions(frame, **kwargs)


@pytest.mark.parametrize(
    'ids, message',
    [
        (np.array([1, 2**24 + 1], np.float32), 'row 1.*rounded'),
        (np.array([1, 2**53 + 1], np.float64), 'row 1.*rounded'),
        ([[1, 2], [3]], 'holds lists.*explode'),
    ],
)
def test_typed_cells_that_are_no_ids(tmp_path, ids, message):
    frame = pd.DataFrame({'user': [1, 2], 'item': ids})
    duckdb.from_df(frame).write_parquet(str(tmp_path / 'a.parquet'))
    for source in (frame, tmp_path / 'a.parquet'):
        with pytest.raises(ValueError, match=message):
            read_interactions(source)


@pytest.mark.parametrize(
    'matrix, message',
    [
        (coo_array((2, 2)), 'no stored entries'),
        (coo_array([[1, np.nan]]), 'nan in row 0, column 1'),
        (coo_array((10**12, 2)), 'at most 100,000,000'),
    ],
)
def test_bad_matrix(matrix, message):
    with pytest.raises(ValueError, match=message):
        read_interactions(matrix)
