import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[1]


@pytest.mark.parametrize(
    'page',
    ['README.md', 'docs/layers.md', 'docs/training.md', 'docs/recommender.md'],
)
def test_snippets_run(page, synthetic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = synthetic['rates']
    rows = zip(*store.edge_index.tolist(), store.rating.tolist())
    lines = ['userId,movieId,rating', *(f'{u},{i},{r}' for u, i, r in rows)]
    pathlib.Path('ratings.csv').write_text('\n'.join(lines))
    text = (ROOT / page).read_text(encoding='utf-8')
    snippets = re.findall(r'```python\n(.*?)```', text, re.DOTALL)
    assert snippets
    scope = {'__name__': 'snippets'}
    exec(compile('\n'.join(snippets), page, 'exec'), scope)
    if 'faiss' in scope:
        served = scope['rec'].recommend([1], exclude_seen=False)
        assert [*scope['best']] == [*served.item]


def test_results_page_matches_the_results_file(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'examples' / 'benchmarks')
    import accuracy

    page = accuracy.PAGE.read_text(encoding='utf-8')
    blank = re.sub(r'^\| Row .*?\n\n', '', page, flags=re.MULTILINE | re.DOTALL)
    assert blank != page
    assert accuracy.render(blank, accuracy.read_results()) == page
