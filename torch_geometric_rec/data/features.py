"""Joins a table of user or item features to the nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .columns import USUAL_NAMES, matches, normalized
from .parse_ids import IdParser, whole_number
from .parse_numbers import NumberParser
from .sources import open_table
from .table import Table, TableError
from .text_table import NUMERIC, TextOptions

MAX_CATEGORIES = 1000
_TITLES = ['title', 'movietitle booktitle', 'name productname itemname']
# What pandas calls its index in the files that it writes.
_INDEX = ['', 'Unnamed: 0', '__index_level_0__']
_MISSING = '(na|#?n/a|nan|null)?'


@dataclass
class Features:
    r"""What a feature table says about each node, and a line about it."""

    x: Tensor | None
    titles: np.ndarray | None
    summary: str


def read_features(
    source: Any, role: str, id_name: str | None, ids: list[Any]
) -> Features:
    r"""Reads the features of the users or items with these raw ids.

    Args:
        source (str or PathLike or DataFrame): The feature table.
        role (str): :obj:`'user'` or :obj:`'item'`.
        id_name (str, optional): The id column's name in the interactions.
        ids (list): The raw ids, in node order.
    """
    names = [normalized(id_name or ''), *USUAL_NAMES[role][:2], 'id']
    names.append(USUAL_NAMES[role][2])

    def is_header(row: list[str]) -> bool:
        # Next to a number, a word such as 'book' is more likely a category.
        has_number = any(map(NUMERIC.fullmatch, row))
        return bool(matches(row, names[:-1] if has_number else names))

    try:
        with open_table(source, TextOptions(), is_header) as table:
            found = matches(table.header, names) if table.header else [0]
            if len(found) != 1:
                table.fail(f"give one column the name '{id_name or role}'")
            return _read(table, found[0], role, ids)
    except TableError as error:
        raise ValueError(
            f'{error}. (This is {role}_features, to which keywords do not '
            f'apply: to control how it is read, pass a DataFrame.)'
        ) from None


def _read(table: Table, id_column: int, role: str, ids: list[Any]) -> Features:
    # This step of DuckDB's planning is quadratic in the number of columns.
    table.db.execute("SET disabled_optimizers = 'common_subexpressions'")
    table.select(range(table.width))
    if table.cell(0, '1') is None:
        table.fail('it has no rows')
    row = _rows_of(table, id_column, ids)
    known = row >= 0
    if not known.any():
        table.fail(
            f'column {table.label(id_column)} has none of the {role} ids, '
            f'such as {ids[0]!r}'
        )

    header = table.header or []
    index = {i for i, name in enumerate(header) if name in _INDEX}
    columns = sorted(set(range(table.width)) - index - {id_column})
    title = [i for i in matches(header, _TITLES) if i in columns][:1]

    # Two passes, however many columns, and no strings made of the numbers.
    numbers = _read_columns(
        table, set(columns) - {*title, *table.strings}, _NumbersOrNone
    )
    numbers = {i: values for i, values in numbers.items() if values is not None}
    texts = _read_columns(table, set(columns) - set(numbers), _Texts)

    titles, blocks, notes = None, [], []
    for i in columns:
        if i in title:
            titles, kind = np.where(known, texts[i][row], ''), 'titles'
        elif i in numbers:
            values = np.where(known, numbers.pop(i)[row], 0)
            gaps = np.isnan(values).sum()
            blocks.append(np.nan_to_num(values)[:, None])
            kind = f'numbers ({gaps:,} missing)' if gaps else 'numbers'
        else:
            blocks.append(
                _one_hot(table, i, np.where(known, texts[i][row], ''))
            )
            kind = f'{blocks[-1].shape[1]} categories'
        notes.append(f'{table.label(i)}: {kind}')

    x = torch.from_numpy(np.hstack(blocks)) if blocks else None
    summary = f'{role.capitalize()} features: {"; ".join(notes[:20])}'
    summary += '; ...' if len(notes) > 20 else '.'
    if not known.all():
        summary += f' {role.capitalize()}s with no row: {(~known).sum():,}.'
    return Features(x, titles, summary)


def _rows_of(table: Table, column: int, ids: list[Any]) -> np.ndarray:
    r"""Returns each node's row in the table, or -1."""
    ((codes, keys),) = table.read([IdParser(table, column)])
    repeated = np.bincount(codes)[codes] > 1
    table.check(repeated, column, 'has several rows. Keep one of them')
    # One odd id makes strings of a whole table, so the two can differ in type.
    if isinstance(ids[0], str):
        keys = list(map(str, keys))
    elif isinstance(keys[0], str):
        keys = list(map(whole_number, keys))
    rows = dict(zip(keys, codes.argsort().tolist()))
    return np.array([rows.get(raw, -1) for raw in ids])


def _one_hot(table: Table, column: int, text: np.ndarray) -> np.ndarray:
    import pandas as pd

    if table.is_typed and column not in table.strings:
        table.fail(
            f'column {table.label(column)} holds neither finite numbers nor '
            f'strings. Convert it, or drop it'
        )
    cells = pd.Series(text, dtype=object)
    is_recbole = table.label(column).endswith("_seq'")
    tags = cells.str.split(None if is_recbole else '|').explode().str.strip()
    tags = tags[tags.notna() & (tags != '')]
    codes, categories = pd.factorize(tags, sort=True)
    if len(categories) > MAX_CATEGORIES:
        table.fail(
            f'column {table.label(column)} has {len(categories):,} different '
            f'texts, and at most {MAX_CATEGORIES:,} become channels. Drop it, '
            f"or name it 'title'"
        )
    block = np.zeros((len(text), len(categories)), dtype=np.float32)
    block[tags.index, codes] = 1
    return block


def _read_columns(
    table: Table, columns: set[int], parser: Any
) -> dict[int, Any]:
    parsers = [parser(table, column) for column in columns]
    return dict(zip(columns, table.read(parsers) if parsers else []))


class _NumbersOrNone(NumberParser):
    r"""Returns NaN for missing cells, or None if some cell is other text."""

    def __init__(self, table: Table, column: int) -> None:
        super().__init__(table, column, decimal=None)
        # Not a list, which DuckDB plans as one join per column.
        cell = f"coalesce(lower(trim(c{column})), '')"
        self.sql.append(f"regexp_full_match({cell}, '{_MISSING}')")

    def parse(self, *arrays: np.ndarray) -> Any:
        *arrays_of_numbers, missing = arrays
        if not (np.isfinite(arrays[0]) | missing).all():
            return None
        return super().parse(*arrays_of_numbers)


class _Texts:
    def __init__(self, table: Table, column: int) -> None:
        self.sql = [f"coalesce(trim(c{column}), '')"]

    def parse(self, *arrays: np.ndarray) -> np.ndarray:
        return arrays[0]
