"""Reads a column of raw ids."""

import re
from decimal import Decimal
from typing import Any

import numpy as np

from .table import Table

HASHES = ['hash', 'md5_number_lower']
# '17850.0' is a spreadsheet's integer, but '17.000' may be seventeen thousand.
_WHOLE = re.compile(r'(0|-?[1-9][0-9]{0,999})(\.00?|\.0{4,}|,0)?')
_EXPONENT = re.compile(r'-?[0-9](\.[0-9]+)?[eE]\+[0-9]{1,3}')
# From here on, spreadsheets show and save only the first few digits.
_ROUNDED = 10**11


def whole_number(text: str) -> int | None:
    r"""Returns the integer that an id spells, without going through floats."""
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if _EXPONENT.fullmatch(text) and (number := Decimal(text)) == int(number):
        return int(number)
    return None


class IdParser:
    r"""Returns each row's node index, and the sorted raw ids."""

    def __init__(self, table: Table, column: int) -> None:
        import pandas as pd

        self.table, self.column = table, column
        if column in table.nested:
            table.fail(
                f'column {table.label(column)} holds lists or the like, not '
                f'ids. Give each id a row, as DataFrame.explode does'
            )
        # Rows leave DuckDB as hashes, so that only the distinct ids become
        # Python strings. That is exact once these have distinct hashes.
        cell = f"coalesce(c{column}, '')"
        for function in HASHES:
            distinct = table.db.execute(
                f'SELECT id, {function}(id) AS hash '
                f'FROM (SELECT DISTINCT {cell} AS id FROM cells) ORDER BY id'
            ).fetchnumpy()
            self.cells, self.hashes = distinct['id'], pd.Index(distinct['hash'])
            if self.hashes.is_unique:
                self.sql = [f'{function}({cell})']
                return
        table.fail(f'the ids in column {table.label(column)} cannot be hashed')

    def parse(self, *arrays: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        codes = self.hashes.get_indexer(arrays[0]).astype(np.int32)

        def check(bad: list[bool], problem: str) -> None:
            if any(bad):
                self.table.check(np.array(bad)[codes], self.column, problem)

        ids: list[Any] = [cell.strip() for cell in self.cells]
        check([not x for x in ids], 'is no id. Fill it in, or remove the row')
        if self.column in self.table.strings:
            ids = self.cells.tolist()
        else:
            check(
                ['\n' in x or '\0' in x for x in ids],
                'has a line break or a NUL. Remove it, or pass encoding= or '
                'quoted=False',
            )
            limit = self.table.floats.get(self.column)
            check(
                [abs(float(x)) >= limit for x in ids]
                if limit
                else ['+' in x and _is_rounded(x) for x in ids],
                'is an id that has been rounded to a float. Export or load the '
                'column again, as text',
            )
            if all(whole_number(x) is not None for x in ids):
                ids = list(map(whole_number, ids))

        distinct = sorted(dict.fromkeys(ids))
        if distinct == ids:
            return codes, ids
        index = {raw: i for i, raw in enumerate(distinct)}
        return np.array([index[x] for x in ids], codes.dtype)[codes], distinct


def _is_rounded(text: str) -> bool:
    return bool(_EXPONENT.fullmatch(text)) and abs(Decimal(text)) >= _ROUNDED
