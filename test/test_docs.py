import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[1]


@pytest.mark.parametrize(
    'page', ['README.md', 'docs/layers.md', 'docs/training.md']
)
def test_snippets_run(page):
    text = (ROOT / page).read_text(encoding='utf-8')
    snippets = re.findall(r'```python\n(.*?)```', text, re.DOTALL)
    assert snippets
    exec(compile('\n'.join(snippets), page, 'exec'), {'__name__': 'snippets'})


def test_results_page_matches_the_results_file(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'examples' / 'benchmarks')
    import accuracy

    page = accuracy.PAGE.read_text(encoding='utf-8')
    blank = re.sub(r'^\| Row .*?\n\n', '', page, flags=re.MULTILINE | re.DOTALL)
    assert blank != page
    assert accuracy.render(blank, accuracy.read_results()) == page
