"""Keeps figures in JSON files, and writes them into the docs' pages."""

import json
import pathlib
import re
from collections.abc import Iterable, Sequence

DOCS = pathlib.Path(__file__).parents[2] / 'docs'


def read_json(path: pathlib.Path) -> dict:
    return json.loads(path.read_text(encoding='utf-8')) if path.exists() else {}


def write_json(path: pathlib.Path, contents: dict) -> None:
    text = json.dumps(contents, indent=1, ensure_ascii=False)
    path.write_text(text + '\n', encoding='utf-8')


def merge_json(path: pathlib.Path, changes: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, {**read_json(path), **changes})


def fill(page: str, parts: dict[str, str]) -> str:
    """Fills ``<!-- name -->`` ... ``<!-- end -->`` for each of the parts."""

    def replace(match: re.Match) -> str:
        if match[2] not in parts:
            return match[0]
        return f'{match[1]}\n{parts[match[2]]}\n\n{match[3]}'

    marked = r'(<!-- (\S+) -->\n).*?(<!-- end -->)'
    return re.sub(marked, replace, page, flags=re.DOTALL)


def fill_speed_page(folder: pathlib.Path, parts: dict[str, str]) -> None:
    """Writes the docs' speed.md, with these parts, into the folder."""
    path = folder / 'speed.md'
    source = path if path.exists() else DOCS / path.name
    page = fill(source.read_text(encoding='utf-8'), parts)
    path.write_text(page, encoding='utf-8')


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ['---'] * len(header), *rows]
    return '\n'.join(f'| {" | ".join(cells)} |' for cells in lines)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Aligns cells for a terminal."""
    widths = [max(map(len, cells)) for cells in zip(*rows)]
    return '\n'.join(
        '  '.join(map(str.ljust, cells, widths)).rstrip() for cells in rows
    )


def hardware(entries: Iterable[dict]) -> str:
    machines = {entry['machine'] for entry in entries if 'machine' in entry}
    return f'Hardware: {"; ".join(sorted(machines))}.'


def amount(value: float, unit: str = 'ms') -> str:
    return f'{value:,.0f} {unit}' if value >= 100 else f'{value:.3g} {unit}'
