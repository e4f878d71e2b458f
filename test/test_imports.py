import ast
import pathlib
import subprocess
import sys

import torch_geometric_rec

LEVELS = {
    'ops': 0,
    'data': 0,
    'transforms': 1,
    'loader': 1,
    'nn': 1,
    'datasets': 2,
    'training': 2,
    'recommender': 3,
    'plot': 3,
}
PACKAGE = pathlib.Path(torch_geometric_rec.__file__).parent


def imported_parts(path):
    here = path.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding='utf-8'))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            level = getattr(node, 'level', 0)
            base = [*here[: len(here) + 1 - level]] if level else []
            base += filter(None, [getattr(node, 'module', None)])
            for alias in node.names:
                name = '.'.join([*base, alias.name]).split('.')
                if name[0] == PACKAGE.name:
                    yield name[1]


def test_imports_point_one_way():
    pairs = {
        (path.relative_to(PACKAGE).parts[0], part)
        for path in PACKAGE.glob('*/**/*.py')
        for part in imported_parts(path)
    }
    assert ('nn', 'ops') in pairs
    assert not [(a, b) for a, b in pairs if LEVELS[a] < LEVELS[b]]
    assert not [b for a, b in pairs if a == 'ops' and b != 'ops']


def test_heavy_libraries_load_only_when_used():
    parts = [name for name in LEVELS if (PACKAGE / name).is_dir()]
    code = (
        'import sys, torch_geometric; before = set(sys.modules);'
        + ''.join(f'import torch_geometric_rec.{name};' for name in parts)
        + 'print(*set(sys.modules) - before)'
    )
    loaded = subprocess.check_output([sys.executable, '-c', code], text=True)
    heavy = {
        'duckdb',
        'h5py',
        'matplotlib',
        'numba',
        'pandas',
        'pooch',
        'scipy',
    }
    assert 'torch_geometric_rec.nn' in loaded.split()
    assert not heavy & set(loaded.split())
