"""What the tests of the examples and the docs share."""

import importlib.util
import pathlib
import runpy
import sys

import numpy as np
import pytest
import torch

EXAMPLES = pathlib.Path(__file__).parents[2] / 'examples'


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Works in an empty folder, where a missing raw file is no download."""

    def refuse(*args, **kwargs):
        raise OSError('no network in tests')

    monkeypatch.setattr('urllib.request.urlopen', refuse)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(monkeypatch):
    """Runs an example in this process, which spares importing torch, and
    returns its variables.
    """
    monkeypatch.syspath_prepend(EXAMPLES)

    def script(command):
        monkeypatch.setattr(sys, 'argv', command.split())
        return runpy.run_path(str(EXAMPLES / sys.argv[0]), run_name='__main__')

    return script


@pytest.fixture
def small(monkeypatch, script, synthetic):
    """Gives the examples a small graph, whichever they ask for."""
    load = lambda *_, **__: [synthetic.clone()]  # noqa: E731
    monkeypatch.setattr('common.get_dataset', load)


@pytest.fixture
def write_ogb():
    # Not imported here, which would start its online version check.
    if importlib.util.find_spec('ogb') is None:
        pytest.skip('needs the extra [ogb]')
    return ogb_layout


def ogb_layout(name):
    """Ten groups of 30 nodes. Half of the training links ignore them."""
    rng = np.random.default_rng(0)
    pairs = np.column_stack(np.triu_indices(300, 1))
    pairs = rng.permutation(pairs[pairs[:, 0] // 30 == pairs[:, 1] // 30])
    train, valid, test = np.split(pairs[:2500], [2000, 2100])
    train = np.concatenate([train, rng.integers(300, size=(2000, 2))])

    root = pathlib.Path('data', name.replace('-', '_'))
    (raw := root / 'raw').mkdir(parents=True)
    (root / 'RELEASE_v1.txt').touch()
    tables = {'edge': train, 'num-node-list': [300], 'num-edge-list': [4000]}
    if name == 'ogbl-citation2':
        tables['node-feat'] = tables['node_year'] = np.ones(300)
    for key, table in tables.items():
        np.savetxt(raw / f'{key}.csv.gz', table, '%d', ',')

    split = root / 'split' / ('target' if name == 'ogbl-ddi' else 'time')
    split.mkdir(parents=True)
    for key, edge in {'train': train, 'valid': valid, 'test': test}.items():
        part = {'edge': edge, 'edge_neg': rng.integers(300, size=(200, 2))}
        if name == 'ogbl-citation2':
            part = {
                'source_node': edge[:, 0],
                'target_node': edge[:, 1],
                'target_node_neg': rng.integers(300, size=(len(edge), 50)),
            }
        torch.save(part, split / f'{key}.pt')
    return split
