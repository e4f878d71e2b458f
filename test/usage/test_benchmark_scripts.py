"""Runs the benchmarks on tiny data, for their checks of equality."""

import importlib
import json
import pathlib
import re
import runpy
import sys

import pytest
import torch
from torch_geometric.typing import WITH_TORCH_SPARSE

BENCHMARKS = pathlib.Path(__file__).parents[2] / 'examples' / 'benchmarks'


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Returns a script's stored figures and the page that it wrote."""
    monkeypatch.syspath_prepend(BENCHMARKS)

    def run(command):
        name, *args = command.split()
        args += ['--device', 'cpu', '--out', str(tmp_path)]
        monkeypatch.setattr(sys, 'argv', [name, *args])
        importlib.import_module(name).main()
        figures = json.loads((tmp_path / f'{name}.json').read_text())
        return figures, (tmp_path / 'speed.md').read_text(encoding='utf-8')

    return run


def test_every_job_agrees_with_its_baselines(run, tmp_path):
    jobs, page = run('speed --quick')
    assert len(jobs) == 8
    for job in jobs.values():
        assert job['title'] in page
        if job['unit'] == 'ms':
            checked = {row['kind'] for row in job['rows'] if 'checked' in row}
            assert checked == {'ours', 'baseline'}
    assert (tmp_path / 'pictures' / 'speed.png').exists()


def test_a_wrong_gradient_stops_the_run(run, monkeypatch):
    from stock.ranking import LightGCN

    def embed(self, nodes, right=LightGCN.embed):
        out = right(self, nodes)
        return torch.lerp(out.detach(), out, 0.99)

    monkeypatch.setattr(LightGCN, 'embed', embed)
    with pytest.raises(AssertionError, match='embedding.weight'):
        run('speed --quick --jobs lightgcn')


def test_every_layer_agrees_with_stock_and_runs_merge(run):
    from cells.features import FEATURES

    tiny = 'wide --graphs tiny --channels 16 --repeats 1 --budget 0'
    layers = 'LRGCCFConv NGCFConv GCMCConv IGMCConv SGNNConv'
    first, _ = run(f'{tiny} --layers {layers}')
    assert sum('stock' in cell for cell in first.values()) >= 20
    both, page = run(f'{tiny} --features {" ".join(FEATURES)}')
    assert len(both) == len(first) + len(FEATURES)
    assert '| IGMCConv | Adjacency |' in page
    assert '| spectral |' in page


@pytest.mark.parametrize(
    'command, last_line',
    [
        ('defaults.py --models mf bias', r'\| bias \| rmse \d'),
        ('new_users.py --models mf', r'mf Trained: .* Share: \d'),
        pytest.param(
            'stock_lightgcn.py --seconds 0 1',
            r'After 1 s Recall@20: 0',
            marks=pytest.mark.skipif(
                not WITH_TORCH_SPARSE, reason='needs the extra [sparse]'
            ),
        ),
    ],
)
def test_accuracy_scripts(monkeypatch, capsys, synthetic, command, last_line):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr('options.get_dataset', lambda *_: [synthetic])
    monkeypatch.setattr(sys, 'argv', command.split())
    runpy.run_path(str(BENCHMARKS / sys.argv[0]))
    assert re.match(last_line, capsys.readouterr().out.splitlines()[-1])


def test_scale_measures_the_graph_that_it_wrote(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import scale

    scale.write(tmp_path / 'pairs.pt', 900, 90, 70)
    row = scale.measure(tmp_path / 'pairs.pt', 90, 70, ranked=100)
    assert row[:3] == ['900', '90', '70'] and len(row) == len(scale.HEADER)
