"""The examples on working with PyG's and OGB's parts."""

import fractions
import importlib.util
import pathlib
import pickle
import re
import sys

import h5py
import numpy as np
import pytest
import torch
import torch_geometric.typing as pyg
from torch_geometric.datasets import IGMCDataset, MovieLens100K

from torch_geometric_rec.data import RATES, PreparedGraph
from torch_geometric_rec.datasets import load_ogb
from torch_geometric_rec.nn import LRGCCFConv, Popularity
from torch_geometric_rec.training import evaluate

needs_ogb = pytest.mark.skipif(
    importlib.util.find_spec('ogb') is None, reason='needs the extra [ogb]'
)
needs_sampler = pytest.mark.skipif(
    not (pyg.WITH_TORCH_SPARSE or pyg.WITH_PYG_LIB),
    reason='needs the extra [sparse]',
)
pytestmark = [
    pytest.mark.usefixtures('small'),
    pytest.mark.filterwarnings(
        'ignore:Sparse (CS|invariant)',
        "ignore:Using 'NeighborSampler' without",
        'ignore:The given NumPy array is not writable',
    ),
]


def printed(capsys, name):
    """A metric from the last line of the output."""
    line = capsys.readouterr().out.splitlines()[-1]
    return float(re.match(rf'Test .*{name}: ([\d.]+)', line)[1])


def rmse_of_the_mean(data):
    error = data[RATES].edge_label - data[RATES].rating.mean()
    return float(error.square().mean().sqrt())


def folder(path):
    path = pathlib.Path(path)
    path.mkdir(parents=True)
    return path


def rating_parts(data):
    store = data[RATES]
    return (
        (store.edge_index.numpy(), store.rating.numpy()),
        (store.edge_label_index.numpy(), store.edge_label.numpy()),
    )


def write_movie_lens(data):
    raw = folder('data/pyg/ml-100k/raw')
    users, items = (range(1, data[k].num_nodes + 1) for k in ('user', 'item'))
    (raw / 'u.user').write_text(''.join(f'{i}|30|F|other|0\n' for i in users))
    (raw / 'u.item').write_text(
        ''.join(f'{i}|Title|||{"|0" * 19}\n' for i in items)
    )
    for name, (pairs, rating) in zip(('base', 'test'), rating_parts(data)):
        rows = np.column_stack([pairs.T + 1, rating, 0 * rating])
        np.savetxt(raw / f'u1.{name}', rows, '%d', '\t')


def write_yahoo_music(data):
    path = folder('data/pyg/yahoo_music/raw') / 'training_test_dataset.mat'
    shape = data['item'].num_nodes, data['user'].num_nodes  # MATLAB's order.
    with h5py.File(path, 'w') as file:
        ratings = np.zeros(shape)
        for name, (pairs, rating) in zip(
            ('Otraining', 'Otest'), rating_parts(data)
        ):
            mask = np.zeros(shape)
            mask[pairs[1], pairs[0]], ratings[pairs[1], pairs[0]] = 1, rating
            file[name] = mask
        file['M'], file['W_tracks'] = ratings, np.eye(shape[0])


def test_own_model_learns(script, capsys, synthetic):
    model = script('own_hetero_model.py --epochs 80')['model']
    assert printed(capsys, 'RMSE') < 0.95 * rmse_of_the_mean(synthetic)
    assert all(weight.grad.any() for weight in model.parameters())


def test_own_model_needs_features(script, capsys, synthetic):
    del synthetic['item'].x
    with pytest.raises(SystemExit):
        script('own_hetero_model.py')
    assert 'lacks ratings or side features' in capsys.readouterr().err


@needs_sampler
def test_sampled_training_learns(script, capsys, synthetic):
    script('link_neighbor_loader.py --epochs 5 --batch-size 512')
    popular = evaluate(Popularity(120, 90), synthetic)['recall@20']
    assert printed(capsys, 'Recall@20') > 1.15 * popular


@needs_sampler
def test_unlimited_neighbors_equal_the_full_graph(script, synthetic):
    options = '--epochs 0 --batch-size 1 --neighbors -1 -1'
    names = script(f'link_neighbor_loader.py {options}')
    batch = next(iter(names['loader']))
    assert batch.num_edges < synthetic.num_edges

    x = torch.cat([names['tables']['user'], names['tables']['item']])
    full = LRGCCFConv(num_layers=2)(x, PreparedGraph(synthetic).adjacency)
    seeds = batch['user'].src_index, batch['item'].dst_pos_index
    for side, seed, out, expected in zip(
        ('user', 'item'), seeds, names['embed'](batch), full.split([120, 90])
    ):
        torch.testing.assert_close(out[seed], expected[batch[side].n_id[seed]])


def test_missing_sampler_is_named(script, monkeypatch):
    monkeypatch.setattr(pyg, 'WITH_TORCH_SPARSE', False)
    monkeypatch.setattr(pyg, 'WITH_PYG_LIB', False)
    with pytest.raises(SystemExit, match='torch-sparse or pyg-lib'):
        script('link_neighbor_loader.py')


@pytest.mark.parametrize(
    'options, write, cls',
    [
        ('--epochs 120', write_movie_lens, MovieLens100K),
        ('--epochs 120 --dataset yahoo-music', write_yahoo_music, IGMCDataset),
    ],
)
def test_pyg_datasets(script, capsys, synthetic, options, write, cls):
    write(synthetic)
    assert type(script(f'pyg_datasets.py {options}')['dataset']) is cls
    assert printed(capsys, 'RMSE') < 0.95 * rmse_of_the_mean(synthetic)


@pytest.mark.parametrize(
    'name, metric',
    [('ogbl-ddi', 'hits@20'), ('ogbl-citation2', 'mrr')],
)
def test_ogb_example_learns(script, capsys, write_ogb, name, metric):
    write_ogb(name)
    command = f'ogb_link_prediction.py --dataset {name} --epochs'
    script(f'{command} 0')
    untrained = printed(capsys, metric)  # Smoothing alone beats chance.
    script(f'{command} 30')
    assert printed(capsys, metric) > 1.05 * untrained


def test_ogb_files_of_numpy_1_load(write_ogb):
    path, edge = write_ogb('ogbl-ddi') / 'test.pt', np.array([[1, 2]])
    torch.save({'edge': edge}, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b'numpy._core', b'numpy.core'))
    with torch.serialization.safe_globals([np.ndarray]):
        allowed = set(torch.serialization.get_safe_globals())
        data, split = load_ogb('ogbl-ddi', pathlib.Path('data'))
        assert set(torch.serialization.get_safe_globals()) == allowed
    assert data.num_edges == 8000
    assert split['test']['edge'].tolist() == [[1, 2]]


def test_ogb_files_may_hold_nothing_else(write_ogb):
    torch.save(fractions.Fraction(1), write_ogb('ogbl-ddi') / 'test.pt')
    with pytest.raises(pickle.UnpicklingError, match='Fraction'):
        load_ogb('ogbl-ddi', 'data')


def test_missing_ogb_is_named(script, monkeypatch):
    monkeypatch.setitem(sys.modules, 'ogb.linkproppred', None)
    with pytest.raises(SystemExit, match='pip install ogb'):
        script('ogb_link_prediction.py')


@pytest.mark.parametrize(
    'name',
    ['pyg_datasets', pytest.param('ogb_link_prediction', marks=needs_ogb)],
)
def test_failed_download_ends_without_a_traceback(script, name):
    with pytest.raises(SystemExit, match='Cannot load .*no network'):
        script(f'{name}.py')
