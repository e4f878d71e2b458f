"""Reads a column of Unix times or dates."""

import numpy as np

from .table import Table, literal

_MISSING = -(2**63) + 1
_ADVICE = 'Correct it, pass time_format=, or pass time=False'
# Formats in one group never read the same text in two ways.
_DATES = [
    ['%d/%m/%Y', '%d/%m/%y', '%d-%m-%Y', '%d-%m-%y', '%d.%m.%Y', '%d.%m.%y'],
    ['%m/%d/%Y', '%m/%d/%y', '%m-%d-%Y', '%m-%d-%y'],
    ['%y-%m-%d'],
    ['%d %b %Y', '%d %B %Y', '%d-%b-%Y', '%d-%b-%y', '%Y.%m.%d'],
    ['%b %d, %Y', '%B %d, %Y', '%b %d %Y', '%B %d %Y'],
]
_CLOCKS = ['', ' %H:%M', ' %H:%M:%S', ' %H:%M:%S.%f']
_CLOCKS += [' %I:%M %p', ' %I:%M:%S %p']


class TimeParser:
    r"""Returns int64 times, and a finer key that orders them.

    Numbers are kept, and dates become Unix seconds. One format must read the
    whole column: the first cell narrows the choice, and the others decide.
    """

    def __init__(
        self, table: Table, column: int, time_format: str | None
    ) -> None:
        self.table, self.column = table, column
        cell = f'c{column}'
        first = table.cell(0, cell) or ''
        self.is_numeric = time_format is None and self._fits(
            "TRY_CAST(replace($1, ',', '.') AS DOUBLE) IS NOT NULL", first
        )
        if self.is_numeric:
            self.sql = [
                f'coalesce(TRY_CAST({cell} AS BIGINT), {_MISSING})',
                f"coalesce(TRY_CAST({cell} AS DOUBLE), 'NaN')",
                # Spreadsheets save milliseconds as 1.61572E+12.
                f"coalesce(contains({cell}, 'E+') AND strlen({cell}) < 13, "
                'false)',
            ]
            return
        if time_format is not None:
            readings = [_strptime(cell, [time_format])]
        else:
            groups = filter(None, (self._formats(g, first) for g in _DATES))
            readings = [_strptime(cell, g) for g in groups] or [_iso(cell)]
        self.sql = [f'coalesce(epoch_us({r}), {_MISSING})' for r in readings]

    def parse(
        self, *arrays: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        if self.is_numeric:
            return self._parse_numbers(*arrays)
        # A year such as 0021 comes from a misread two-digit one.
        unread = [micros < -3 * 10**16 for micros in arrays]
        self._check(min(unread, key=np.sum), f'is not a date. {_ADVICE}')
        micros, *others = (a for a, bad in zip(arrays, unread) if not bad.any())
        for other in others:
            self._check(
                other != micros,
                'could have day and month either way round. Pass time_format=, '
                "such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'",
            )
        return micros // 10**6, micros

    def _parse_numbers(
        self, whole: np.ndarray, real: np.ndarray, rounded: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        self._check(
            (whole == _MISSING) | np.isnan(real),
            f'is not a Unix time. {_ADVICE}',
        )
        self._check(
            rounded,
            'is a time that has been rounded. Export the column again, as '
            'text, or pass time=False',
        )
        fractional = real != np.floor(real)
        if not fractional.any():
            return whole, None
        self._check(
            fractional & (real.max() < 10**8),
            'is neither a Unix time nor a whole number. If it is a '
            "spreadsheet's day count, format the column as dates",
        )
        return np.floor(real).astype(np.int64), real

    def _formats(self, dates: list[str], first: str) -> list[str]:
        r"""Returns the formats with the date part of the first cell."""
        formats = []
        for date in dates:
            options = [date + clock for clock in _CLOCKS]
            if self._fits(f'year({_strptime("$1", options)}) > 999', first):
                formats += options
        return formats

    def _fits(self, condition: str, text: str) -> bool:
        query = self.table.db.execute(f'SELECT {condition}', [text])
        return bool(query.fetchall()[0][0])

    def _check(self, bad: np.ndarray, problem: str) -> None:
        self.table.check(bad, self.column, problem)


def _strptime(cell: str, formats: list[str]) -> str:
    return f'try_strptime(trim({cell}), [{", ".join(map(literal, formats))}])'


def _iso(cell: str) -> str:
    # The cast to TIMESTAMP is much faster, but ignores offsets and 'PM'.
    plain = r'\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00| UTC)?)?'
    # Before version 2, DuckDB reads an offset only after the seconds.
    short = r"'([ T]\d\d:\d\d)([+Z-])', '\1:00\2'"
    full = f'regexp_replace(trim({cell}), {short})'
    return f"""CASE WHEN regexp_full_match({cell}, '{plain}')
        THEN TRY_CAST({cell} AS TIMESTAMP)
        WHEN regexp_matches({cell}, '^\\s*\\d{{4}}') THEN make_timestamp(
            epoch_us(TRY_CAST({full} AS TIMESTAMPTZ))) END"""
