import dataclasses
import os
import zipfile

import pytest
import torch
from torch_geometric.datasets import MovieLens100K

from torch_geometric_rec.data import RATES, as_interaction_graph
from torch_geometric_rec.datasets import DownloadError, MovieLens
from torch_geometric_rec.datasets.download import MIRROR_VARIABLE
from torch_geometric_rec.datasets.movie_lens_archive import RELEASES

RATINGS = [(9, 50, 0.5, 11), (2, 7, 3.5, 12), (9, 7, 5, 13), (4, 300, 5, 14)]
MOVIES_DAT = """\
7::"Quoted" Café: II (2001)::Drama|Comedy
8::Unrated (1990)::War
50::NA::(no genres listed)
300::Wait&#8230; (1999)::Drama
"""
MOVIES_CSV = """\
movieId,title,genres\r
7,\"""Quoted"" Café: II (2001)",Drama|Comedy\r
8,"Unrated, The (1990)",War\r
50,NA,(no genres listed)\r
300,Wait… (1999),Drama\r
"""


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Puts a tiny zip file in the layout of a release on a mirror."""
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / 'mirror'))

    def serve(name, ratings=RATINGS, num_ratings=4):
        if name == '10m':
            lines = ['::'.join(map(str, row)) for row in ratings]
            folder, suffix, movies = 'ml-10M100K', 'dat', MOVIES_DAT
        else:
            lines = ['userId,movieId,rating,timestamp']
            lines += [','.join(map(str, row)) for row in ratings]
            folder, suffix, movies = f'ml-{name}', 'csv', MOVIES_CSV
        path = tmp_path / 'mirror' / f'ml-{name}' / f'ml-{name}.zip'
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, 'w') as archive:
            archive.writestr(f'{folder}/ratings.{suffix}', '\n'.join(lines))
            archive.writestr(f'{folder}/movies.{suffix}', movies)
        release = dataclasses.replace(RELEASES[name], num_ratings=num_ratings)
        monkeypatch.setitem(RELEASES, name, release)
        return path

    return serve


def raw_rows(data, held_out=False):
    """Returns (user, movie, rating, time) of the edges or held-out pairs."""
    keys = ('edge_index', 'rating', 'time')
    if held_out:
        keys = ('edge_label_index', 'edge_label', 'edge_label_time')
    pairs, rating, time = (data[RATES][key] for key in keys)
    columns = (
        data.id_map.to_raw('user', pairs[0]),
        data.id_map.to_raw('item', pairs[1]),
        rating,
        time,
    )
    return list(zip(*(column.tolist() for column in columns)))


@pytest.mark.parametrize('name', ['10m', '20m', '25m', '32m', 'latest-small'])
def test_layouts(tmp_path, serve, name):
    serve(name)
    data = MovieLens(tmp_path, name)[0]
    assert len(raw_rows(data, held_out=True)) == 1
    assert sorted(raw_rows(data) + raw_rows(data, True)) == sorted(RATINGS)
    assert data.rating_levels.tolist() == [0.5, 3.5, 5]
    assert data.id_map.titles('item').tolist() == [
        '"Quoted" Café: II (2001)',
        'NA',
        'Wait… (1999)',
    ]
    assert data['item'].x.tolist() == [[1, 1, 0], [0, 0, 0], [0, 1, 0]]


def test_every_option_has_its_own_cache(tmp_path, serve):
    ratings = [(user, 7, 4, user) for user in range(100)]
    serve('20m', ratings, 100)
    serve('25m')

    def held_out(name='20m', **kwargs):
        return raw_rows(MovieLens(tmp_path, name, **kwargs)[0], held_out=True)

    first = held_out()
    assert len(first) == 10
    assert held_out(seed=1) != first
    assert len(held_out(test_ratio=0.07)) == 7
    assert held_out(test_ratio=0) == []
    assert len(held_out('25m')) == 1
    assert held_out() == held_out(force_reload=True) == first


@pytest.mark.parametrize(
    'damage, cause',
    [
        (lambda zipped: zipped[:200], 'not a zip file'),
        (lambda zipped: b'<html>Not found</html>', 'not a zip file'),
        (lambda zipped: zipped.replace(b'9,50,0.5', b'9,50,1.5'), 'Bad CRC'),
        (lambda zipped: zipped.replace(b'movies.', b'others.'), 'movies.csv'),
        ([], 'holds no ratings'),
        (RATINGS[:3], 'holds 3 ratings, not 4'),
        ([*RATINGS[:3], (4, 300, 'good', 1)], "'ratings.csv' is malformed"),
        ([*RATINGS[:3], (4, 301, 1, 1)], 'does not list the movie 301'),
    ],
)
def test_broken_download(tmp_path, serve, damage, cause):
    if callable(damage):
        path = serve('25m')
        path.write_bytes(damage(path.read_bytes()))
    else:
        serve('25m', damage)
    with pytest.raises(DownloadError, match=f"'ml-25m.zip' from .*{cause}"):
        MovieLens(tmp_path, '25m')
    serve('25m')
    assert len(raw_rows(MovieLens(tmp_path, '25m')[0])) == 3


@pytest.mark.parametrize(
    'kwargs, message',
    [
        (dict(name='2m'), "'name' must be one of '100k'"),
        (dict(name='1m', split='u1'), "'split' must be one of 'random'"),
        (dict(name='1m', test_ratio=1), r'must lie in \[0, 1\)'),
        (dict(test_ratio=0.2), "needs split='random'"),
    ],
)
def test_bad_options(tmp_path, serve, kwargs, message):
    with pytest.raises(ValueError, match=message):
        MovieLens(tmp_path, **kwargs)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize('split', ['u1', 'u2', 'u3', 'u4', 'u5', 'ua', 'ub'])
def test_100k_splits(real_root, split):
    dataset = MovieLens(real_root, '100k', split)
    with zipfile.ZipFile(dataset.raw_paths[0]) as archive:
        for part in ('base', 'test'):
            lines = archive.read(f'ml-100k/{split}.{part}').splitlines()
            rows = [tuple(map(int, line.split())) for line in lines]
            assert raw_rows(dataset[0], held_out=part == 'test') == rows


@pytest.mark.filterwarnings('ignore:The given NumPy array is not writable')
def test_100k_equals_that_of_pyg(real_root, tmp_path, monkeypatch):
    dataset = MovieLens(real_root)
    with zipfile.ZipFile(dataset.raw_paths[0]) as archive:
        archive.extractall(tmp_path)
    (tmp_path / 'ml-100k').rename(tmp_path / 'raw')
    monkeypatch.setattr(MovieLens100K, 'download', None)
    ours, theirs = (
        dataset[0],
        as_interaction_graph(MovieLens100K(str(tmp_path))[0]),
    )
    assert theirs.rating_levels.equal(ours.rating_levels)
    assert theirs['item'].x.equal(ours['item'].x)
    for key in ('edge_index', 'rating_type', 'edge_label_index', 'edge_label'):
        assert theirs[RATES][key].equal(ours[RATES][key])


def test_100k_features(real_root):
    data = MovieLens(real_root)[0]
    assert data['user'].x.shape == (943, 23)
    # User 2 is a woman of 53 with the 14th occupation; the oldest user is 73.
    expected = torch.zeros(23)
    expected[[0, 1, 2 + 13]] = torch.tensor([53 / 73, 1, 1])
    assert torch.allclose(data['user'].x[1], expected)
    assert data['item'].x.shape == (1682, 18)
    # Toy Story is animation, children's and comedy; movie 267 is 'unknown'.
    assert data['item'].x[0].nonzero().view(-1).tolist() == [2, 3, 4]
    assert data['item'].x[266].sum() == 0
    titles = data.id_map.titles('item').tolist()
    assert titles[542] == 'Misérables, Les (1995)'
    assert len(set(titles)) == 1664


def test_1m(real_root):
    data = MovieLens(real_root, '1m')[0]
    ratings = torch.cat([data[RATES].rating, data[RATES].edge_label])
    counts = [56_174, 107_557, 261_197, 348_971, 226_310]
    assert ratings.unique(return_counts=True)[1].tolist() == counts
    # User 1 is a girl with age code 1 of at most 56, and occupation 10.
    expected = torch.zeros(23)
    expected[[0, 1, 2 + 10]] = torch.tensor([1 / 56, 1, 1])
    assert torch.allclose(data['user'].x[0], expected)
    assert data['item'].x.shape == (3706, 18)
    index = data.id_map.to_index('item', 73)
    assert data.id_map.titles('item', index) == 'Misérables, Les (1995)'


def test_samples_of_the_large_releases(real_root, tmp_path):
    mirror = os.environ[MIRROR_VARIABLE]
    samples = [f'{mirror}/ml-10m-head/{k}.dat' for k in ('ratings', 'movies')]
    samples.append(f'{mirror}/ml-25m-head/ratings.csv')
    if not all(map(os.path.exists, samples)):
        pytest.skip('the mirror has no samples of MovieLens 10M and 25M')
    with zipfile.ZipFile(tmp_path / 'samples.zip', 'w') as archive:
        for path, folder in zip(samples, ['ml-10M100K'] * 2 + ['ml-25m']):
            archive.write(path, f'{folder}/{os.path.basename(path)}')
        small, large = (RELEASES[k].ratings(archive) for k in ('10m', '25m'))
        titles, genres = RELEASES['10m'].movies(archive)
    assert (len(small), small['userId'].nunique()) == (220, 6)
    assert small.iloc[0].tolist() == [1, 122, 5, 838985046]
    assert (len(large), large['userId'].nunique()) == (10_000, 75)
    assert large.iloc[1].tolist() == [1, 306, 3.5, 1147868817]
    assert genres.shape == (10_681, 19)
    assert titles[51372] == '"Great Performances" Cats (1998)'
    assert titles[73] == 'Misérables, Les (1995)'
