"""Reads the rows of a table or a matrix, before they become a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns import Column, find_columns, named
from .parse_ids import IdParser
from .parse_numbers import NumberParser
from .parse_times import TimeParser
from .sources import open_table
from .table import Parser, Table
from .text_table import TextOptions

MAX_MATRIX_SIDE = 10**8


@dataclass
class Rows:
    r"""One entry per row of the source, repeats included."""

    user: np.ndarray
    item: np.ndarray
    ids: dict[str, Any]
    rating: np.ndarray | None = None
    time: np.ndarray | None = None
    # Orders the rows within one second.
    fine_time: np.ndarray | None = None
    # The name of each role's column, and a line about the choice.
    names: dict[str, str] = field(default_factory=dict)
    summary: str = ''


def from_matrix(matrix: Any, with_rating: bool) -> Rows:
    r"""Reads the stored entries of a SciPy users-by-items matrix."""
    if len(matrix.shape) != 2 or max(matrix.shape) > MAX_MATRIX_SIDE:
        raise ValueError(
            f'The matrix must have two sides of at most {MAX_MATRIX_SIDE:,} '
            f'(got {matrix.shape}). For sparse ids, pass a DataFrame'
        )
    if matrix.dtype.kind not in 'biuf':
        raise TypeError(f'The matrix must be real (got {matrix.dtype})')
    coo = matrix.tocoo()
    if coo.nnz == 0:
        raise ValueError('The matrix has no stored entries')
    ids = dict(zip(['user', 'item'], map(np.arange, coo.shape)))
    if not with_rating or (coo.data == 1).all():
        return Rows(coo.row, coo.col, ids)
    for i in np.flatnonzero(~np.isfinite(coo.data))[:1]:
        raise ValueError(
            f'The matrix has {coo.data[i]} in row {coo.row[i]}, column '
            f'{coo.col[i]}. Remove the entry, or pass rating=False'
        )
    return Rows(coo.row, coo.col, ids, coo.data.astype(np.float32))


def from_table(
    source: Any,
    given: Mapping[str, Column],
    options: TextOptions,
    decimal: str | None,
    time_format: str | None,
) -> Rows:
    r"""Reads the rows of a file or a DataFrame."""

    def is_header(row: list[str]) -> bool:
        return all(named(row, role, given[role]) for role in ('user', 'item'))

    with open_table(source, options, is_header) as table:
        columns = find_columns(table, given)
        table.select(list(columns.values()))
        if table.cell(0, '1') is None:
            table.fail('it has no rows')

        parsers: dict[str, Parser] = {}
        for role, column in columns.items():
            if role == 'rating':
                parsers[role] = NumberParser(table, column, decimal)
            elif role == 'time':
                parsers[role] = TimeParser(table, column, time_format)
            else:
                parsers[role] = IdParser(table, column)
        values = dict(zip(parsers, table.read(list(parsers.values()))))

        (user, user_ids), (item, item_ids) = values['user'], values['item']
        rows = Rows(user, item, {'user': user_ids, 'item': item_ids})
        rows.rating = values.get('rating')
        rows.time, rows.fine_time = values.get('time', (None, None))
        if table.header is not None:
            rows.names = {key: table.header[i] for key, i in columns.items()}
            _check_header_is_alone(table, columns, rows)
        if rows.rating is not None:
            is_guess = table.header is None and given['rating'] is None
            _check_ratings(table, columns['rating'], rows.rating, is_guess)
        rows.summary = _summary(table, columns)
        return rows


def _check_header_is_alone(
    table: Table, columns: dict[str, int], rows: Rows
) -> None:
    r"""Refuses the second header of files that were joined end to end."""
    user, item = rows.names['user'], rows.names['item']
    if user in rows.ids['user'] and item in rows.ids['item']:
        bad = rows.user == rows.ids['user'].index(user)
        bad &= rows.item == rows.ids['item'].index(item)
        table.check(bad, columns['user'], 'repeats the header. Remove the row')


def _check_ratings(
    table: Table, column: int, rating: np.ndarray, is_guess: bool
) -> None:
    advice = f'If the column holds times, pass time={column}'
    table.check(
        np.isnan(rating),
        column,
        'is not a number. Correct it, or pass decimal= or rating=False'
        + f'. {advice}' * is_guess,
    )
    if is_guess and rating.min() > 10**7:
        table.check(
            rating > 0,
            column,
            f'is large for a rating. {advice}, or else rating={column}',
        )


def _summary(table: Table, columns: dict[str, int]) -> str:
    used = ', '.join(f'{key}={table.label(i)}' for key, i in columns.items())
    rest = [i for i in range(table.width) if i not in columns.values()]
    unused = ', '.join(map(table.label, rest[:20])) + ', ...' * (len(rest) > 20)
    return f'Columns: {used}' + (f'; not used: {unused}.' if rest else '.')
