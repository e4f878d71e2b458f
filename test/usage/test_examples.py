import pathlib
import re
import subprocess
import sys

import pytest

from torch_geometric_rec import Recommender

EXAMPLES = pathlib.Path(__file__).parents[2] / 'examples'
SHORT = '--dataset synthetic --epochs 1'
RANKING = r'Test Recall@20: 0\.\d{4}, NDCG@20: 0\.\d{4}'


@pytest.fixture
def run(script, capsys):
    def run(command):
        script(command)
        return capsys.readouterr().out

    return run


def test_quickstart_beats_popularity(run):
    output = run('quickstart.py')
    ours, popular = re.findall(r'^(?:lightgcn|popularity) +(\S+)', output, re.M)
    assert float(ours) > 2 * float(popular)


def test_quickstart_takes_a_file(run):
    rows = [f'c{n % 30};sku-{n * n % 41}' for n in range(400)]
    pathlib.Path('log.csv').write_text('\n'.join(['buyer;bought', *rows]))
    options = '--user buyer --item bought --model mf --save log.rec'
    assert 'sku-' in run(f'quickstart.py log.csv {options}')
    assert len(Recommender.load('log.rec').recommend('c3', k=2)) == 2
    with pytest.raises(SystemExit, match='missing.csv'):
        run('quickstart.py missing.csv')


@pytest.mark.parametrize(
    'command, last_line',
    [
        ('gcmc.py', r'Test RMSE: \d\.\d{4}'),
        ('gcmc.py --preset features', r'Test RMSE: \d\.\d{4}'),
        ('igmc.py --preset features', r'Test RMSE: \d\.\d{4}'),
        ('best.py', r'Test RMSE: \d\.\d{4}'),
        ('best.py --blend', r'Test RMSE: \d\.\d{4}'),
        ('graph_filter.py', RANKING),
        ('lr_gccf.py', RANKING),
        ('ngcf.py', RANKING),
        ('ngcf.py --preset published', RANKING),
        ('sgnn.py', RANKING),
        ('sgnn.py --preset rm', RANKING),
        ('sgnn.py --preset pe', RANKING),
    ],
)
def test_models(run, small, command, last_line):
    assert re.match(last_line, run(f'{command} {SHORT}').splitlines()[-1])


@pytest.mark.parametrize(
    'command',
    [
        'gcmc_cold_start.py --users 0 20 --ratings 1',
        'igmc_sparsity.py --ratios 0.2 0.1 --gcmc-epochs 2',
        'igmc_subgraphs.py',
        'igmc_transfer.py --to synthetic',
        'depth_and_activity.py --depths 0 1',
        'ngcf_ablation.py --rates 0.2',
        'ngcf_embedding_map.py',
    ],
)
def test_experiments_draw_a_picture(run, small, command):
    from matplotlib.image import imread

    run(f'{command} {SHORT} --out picture.png')
    pixels = imread('picture.png')[..., :3]
    assert (pixels.std(axis=-1) > 0.1).mean() > 0.001  # Axes alone are grey.


def test_saved_igmc_predicts_the_same(run, small):
    first = run(f'igmc.py {SHORT} --save igmc.pt')
    second = run(f'igmc_transfer.py {SHORT} --load igmc.pt --to synthetic')
    assert first.split()[-1] == second.split()[-1]


def test_sgnn_protocol(run, small):
    options = f'{SHORT} --variants pe'
    titles = re.findall('(.*) F1@2', run(f'sgnn_protocol.py {options}'))
    assert titles == [
        'MF best on test',
        'MF clean',
        'SGNN-PE best on test',
        'SGNN-PE clean',
    ]


@pytest.mark.parametrize(
    'name', sorted({p.name for p in EXAMPLES.glob('*.py')} - {'common.py'})
)
def test_help_explains_every_option(run, monkeypatch, capsys, name):
    monkeypatch.setenv('COLUMNS', '1000')
    with pytest.raises(SystemExit, match='0'):
        run(f'{name} --help')
    options = capsys.readouterr().out.partition('options:')[2].split('\n  -')
    assert len(options) > 4
    assert all(re.search(r'\s\s\S', option) for option in options[1:])


@pytest.mark.parametrize(
    'command, message',
    [
        ('gcmc.py --dataset ml-100k', 'TORCH_GEOMETRIC_REC_MIRROR'),
        ('gcmc.py --dataset other', 'invalid choice'),
        ('gcmc.py --epochs -1', '--epochs'),
        ('gcmc.py --device other', '--device'),
        ('igmc.py --save missing/igmc.pt', 'cannot write'),
        (f'igmc_transfer.py {SHORT} --to synthetic --load a', 'No such file'),
        (f'igmc_subgraphs.py {SHORT} --load notes.txt', 'is not from igmc.py'),
        (f'ngcf_ablation.py {SHORT} --out missing/a.png', 'cannot write'),
        (f'igmc_sparsity.py {SHORT} --ratios 2', "'ratio' must be"),
    ],
)
def test_mistakes_end_without_a_traceback(
    run, monkeypatch, capsys, tmp_path, command, message
):
    from common import print_mistake

    monkeypatch.setenv('TORCH_GEOMETRIC_REC_MIRROR', str(tmp_path))
    pathlib.Path('notes.txt').write_text('not weights')
    with pytest.raises((SystemExit, Exception)) as ending:
        run(command)
    if ending.type is not SystemExit:
        print_mistake(ending.type, ending.value, ending.tb)
    errors = capsys.readouterr().err
    assert message in errors and 'Traceback' not in errors


def test_a_failed_download_fails_the_process(monkeypatch, tmp_path):
    monkeypatch.setenv('TORCH_GEOMETRIC_REC_MIRROR', str(tmp_path))
    command = [sys.executable, EXAMPLES / 'ngcf.py', '--root', tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1
    assert "ngcf.py: error: Cannot get 'train.txt'" in ended.stderr
    assert 'Traceback' not in ended.stderr
