"""Turns the cells' figures into tables."""

import math
import pathlib

from pages import (
    amount,
    columns,
    fill_speed_page,
    hardware,
    markdown,
    read_json,
)

LAYER_HEADER = ['Ratio', 'Layer', 'Format', 'Graph', 'Channels', 'Ours']
LAYER_HEADER += ['Stock', 'Against']


def ratio(cell: dict) -> float:
    """Stock's time over ours, so that below one we are slower."""
    return cell.get('stock', math.inf) / cell['ours']


def layer_line(cell: dict) -> list[str]:
    timed = 'stock' in cell
    return [
        f'{ratio(cell):.2f}x' if timed else '',
        *(str(cell[key]) for key in ('layer', 'format', 'graph', 'channels')),
        amount(cell['ours']),
        amount(cell['stock']) if timed else cell.get('skipped', ''),
        cell.get('against', ''),
    ]


def worst_first(cells: list[dict]) -> list[dict]:
    return sorted((cell for cell in cells if 'layer' in cell), key=ratio)


def feature_lines(cells: list[dict]) -> list[list[str]]:
    """A header, and a row per feature with a column per graph."""
    found: dict[tuple, dict[str, str]] = {}
    for cell in cells:
        if cell.get('feature', 'start-up') != 'start-up':
            row = found.setdefault((cell['feature'], cell['step']), {})
            row[cell['graph']] = amount(cell['ours'])
    graphs = list(dict.fromkeys(g for row in found.values() for g in row))
    rows = [[*k, *(row.get(g, '') for g in graphs)] for k, row in found.items()]
    return [['Feature', 'Step', *graphs], *rows]


def start_up_lines(cells: list[dict]) -> list[list[str]]:
    found = [cell for cell in cells if cell.get('feature') == 'start-up']
    return [['Step', 'Time'], *([c['step'], amount(c['ours'])] for c in found)]


def summary(cells: list[dict]) -> str:
    tables = [
        [LAYER_HEADER, *map(layer_line, worst_first(cells))],
        feature_lines(cells),
        start_up_lines(cells),
    ]
    return '\n\n'.join(columns(rows) for rows in tables if len(rows) > 1)


def ranges(cells: list[dict]) -> str:
    """The ratios of each layer and format, by graph, over the widths."""
    graphs = list(dict.fromkeys(cell['graph'] for cell in cells))
    found: dict[tuple, dict[str, list[float]]] = {}
    for cell in cells:
        row = found.setdefault((cell['layer'], cell['format']), {})
        row.setdefault(cell['graph'], [])
        row[cell['graph']] += [ratio(cell)] * ('stock' in cell)

    def span(ratios: list[float] | None) -> str:
        if not ratios:
            return '' if ratios is None else 'stock too large'
        ends = dict.fromkeys(f'{end(ratios):.1f}' for end in (min, max))
        return ' to '.join(ends)

    rows = [
        [*key, *(span(found[key].get(graph)) for graph in graphs)]
        for key in sorted(found)
    ]
    return markdown(['Layer', 'Format', *graphs], rows)


def render(folder: pathlib.Path) -> None:
    cells = list(read_json(folder / 'wide.json').values())
    parts = {'wide-machine': hardware(cells)} if cells else {}
    if layers := [cell for cell in cells if 'against' in cell]:
        parts['layers'] = ranges(layers)
    for name, lines in (
        ('features', feature_lines),
        ('start-up', start_up_lines),
    ):
        header, *rows = lines(cells)
        if rows:
            parts[name] = markdown(header, rows)
    if parts:
        fill_speed_page(folder, parts)
