"""Runs the snippets of the README, the docs and the docstrings."""

import ast
import importlib.metadata
import pathlib
import re
import textwrap

import pandas as pd
import pytest
import torch
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE

import torch_geometric_rec as package
from torch_geometric_rec import nn, ops, training, transforms

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').glob('*.md'))]


def snippets(language, *pages):
    fenced = rf'^( *)```{language}\n(.*?)^\1```'
    texts = (page.read_text(encoding='utf-8') for page in pages)
    found = re.findall(fenced, '\n'.join(texts), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(code) for _, code in found]


def docstring_snippets():
    for path in sorted((ROOT / package.__name__).rglob('*.py')):
        block = r'^( *)\.\. code-block:: python\n\n((?:\1 +.*\n)+)'
        for _, code in re.findall(block, path.read_text('utf-8'), re.MULTILINE):
            yield pytest.param(textwrap.dedent(code), id=path.stem)


COMMANDS = ''.join(snippets('bash', *PAGES)).splitlines()


@pytest.fixture
def ratings(synthetic):
    """Writes the files that the snippets name."""
    user, item = synthetic['rates'].edge_index.numpy()
    frame = pd.DataFrame({'userId': user, 'movieId': item})
    frame['rating'] = synthetic['rates'].rating.numpy()
    frame['timestamp'] = synthetic['rates'].time.numpy()
    frame.to_csv('ratings.csv', index=False)
    pathlib.Path('movies.csv').write_text('movieId,title,genres\n1,Up,Comedy')
    return frame


@pytest.mark.filterwarnings('ignore:Sparse (CS|inv)', "ignore:Using 'Neighbor")
@pytest.mark.parametrize(
    'page', [p for p in PAGES if snippets('python', p)], ids=lambda p: p.name
)
def test_pages(page, ratings, request):
    code = '\n'.join(snippets('python', page))
    if 'MovieLens(' in code:
        code = code.replace(
            "'data'", repr(request.getfixturevalue('real_root'))
        )
    if 'load_ogb(' in code:
        request.getfixturevalue('write_ogb')('ogbl-ddi')
    if 'SampledGraph(' in code and not (WITH_TORCH_SPARSE or WITH_PYG_LIB):
        pytest.skip('needs the extra [sparse]')
    scope = {'__name__': __name__}
    exec(compile(code, page.name, 'exec', dont_inherit=True), scope)
    if page.stem == 'recommender':
        served = scope['rec'].recommend([1], exclude_seen=False)
        assert [*scope['best']] == [*served.item]
    if page.stem == 'start':
        assert [*scope['rec'].recommend('ann', k=1).item] == ['bun']
        assert [*scope['rec'].recommend_for(['ham'], k=1).item] == ['egg']


@pytest.mark.parametrize('code', [*docstring_snippets()])
def test_docstrings(code, ratings, synthetic):
    names = {0: 'ann', 1: 'bob'}
    ratings['userId'] = ratings.userId.map(lambda n: names.get(n, f'u{n}'))
    ratings.to_csv('ratings.csv', index=False)
    graph = synthetic.to_homogeneous()
    scope = {
        **{k: v for m in (package, nn, ops, training, transforms)
           for k, v in vars(m).items()},
        **dict.fromkeys(['data', 'train'], synthetic),
        **dict.fromkeys(['conv1', 'conv2'], nn.LRGCCFConv()),
        'torch': torch,
        'frame': ratings.set_axis(['buyer', 'sku', 'stars', 'day'], axis=1),
        'edge_index': graph.edge_index,
        'num_nodes': graph.num_nodes,
        'x': torch.randn(graph.num_nodes, 4),
    }  # fmt: skip
    exec(code, scope)
    if shape := re.search(r'^out = .*# (\[.*\])$', code, re.MULTILINE):
        assert [*scope['out'].shape] == ast.literal_eval(shape[1])


def test_every_layer_has_a_formula_shapes_and_an_example():
    for name in nn.conv.__all__:
        text = getattr(nn.conv, name).__doc__
        assert all(s in text for s in ('.. math::', 'Shapes:', 'Example:'))


@pytest.mark.parametrize(
    'command', sorted({c for c in COMMANDS if c.startswith('python ')})
)
def test_example_commands(script, small, capsys, command):
    short = ' --dataset synthetic --epochs 1'
    script(command.removeprefix('python examples/') + short)
    assert capsys.readouterr().out.splitlines()[-1].startswith('Test ')


def test_other_commands():
    """`.ci/run` runs installs, and the test of several processes `torchrun`."""
    starts = ('python ', 'python3 -m venv', 'pip install', 'torchrun', 'export')
    assert all(command.startswith(starts) for command in COMMANDS)
    named = re.findall(r"'\.\[(.+?)\]'", ' '.join(COMMANDS))
    metadata = importlib.metadata.metadata(package.__name__)
    extras = {*','.join(named).split(',')}
    assert extras and extras <= {*metadata.get_all('Provides-Extra')}


def test_results_page_matches_the_results_file(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'examples' / 'benchmarks')
    import accuracy

    page = accuracy.PAGE.read_text(encoding='utf-8')
    blank = re.sub(r'^\| Row .*?\n\n', '', page, flags=re.MULTILINE | re.DOTALL)
    assert blank != page
    assert accuracy.render(blank, accuracy.read_results()) == page
