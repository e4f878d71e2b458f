"""Delimited text, parsed by DuckDB so that no row can go missing."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .table import Parser, Table, literal
from .text_file import MAX_CHARACTERS, copy_as_utf8, replace_separator

HEAD_ROWS = 100
BLANK = ' \t\n\f\r'  # What `\s` means to DuckDB.
NUMERIC = re.compile(r'[-+]?\.?\d[-+\d.,:/ eE]*')
DECIMAL_COMMA = re.compile(r'(?<!\S)[-+]?[\d.]+,\d+(?!\S)')


@dataclass(frozen=True)
class TextOptions:
    r"""The keywords of :func:`read_interactions` that describe a text file."""

    sep: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    quoted: bool = True


class TextTable(Table):
    r"""A delimited text file.

    DuckDB finds the separator, but not where the data starts: its guess skips
    rows that it takes for titles or comments.

    Args:
        name (str): What messages call the table.
        folder (Path): An empty scratch folder.
        options (TextOptions): What the user said about the file.
        is_header (Callable): Whether a row holds the expected column names.
    """

    is_typed = False

    def __init__(
        self,
        name: str,
        folder: Path,
        options: TextOptions,
        is_header: Callable[[list[str]], bool],
    ) -> None:
        super().__init__(name, folder)
        self._options, self._is_header = options, is_header
        self._path = folder / 'table.txt'

    def open(self, source: Path) -> None:
        options = self._options
        if source.stat().st_size > MAX_CHARACTERS:
            self.fail(f'it has over {MAX_CHARACTERS:,} bytes')
        self._quoted = options.quoted & copy_as_utf8(
            source, self._path, options.encoding, options.skip_rows
        )
        self._sep = options.sep or self._find_separator()
        self.is_european = self._sep == ';'
        if self._sep == ' ' or len(self._sep.encode()) > 1:
            # Neither parser knows runs of spaces, and `csv` takes only one
            # character.
            old = self._path.rename(self._path.with_suffix('.old'))
            replace_separator(old, self._path, self._sep, '\x1f')
            self._sep = '\x1f'

        head = list(islice(self._rows(), HEAD_ROWS))
        if not head:
            self.fail('it is empty')
        rows = [row for _, row in head]
        index = self._find_header(rows)
        if index is None:
            self.header, self._above = None, []
            self._set_width(max(i + 1 for i, c in enumerate(rows[0]) if c))
        else:
            self.header, self._above = rows[index], head[:index]
            self._header_lines = head[index][0]
            self._set_width(len(self.header))
            self._erase(self._header_lines.stop - 1)

    def select(self, columns: Sequence[int]) -> None:
        self._check_titles(columns)
        quote = '"' * self._quoted
        if self._quoted:
            # When it pads short rows, DuckDB lets an unclosed quote swallow
            # the rest of the file. This blank row makes that an error.
            with open(self._path, 'a', encoding='utf-8', newline='') as file:
                file.write('\n"\f"\n')
        # One spare column shows the rows that have too many cells.
        names = [f'c{i}' for i in range(self.width + 1)]
        types = ', '.join(f"{name}: 'VARCHAR'" for name in names)
        self.db.execute(f"""
            CREATE VIEW cells AS FROM read_csv(
                {literal(str(self._path))}, columns = {{{types}}},
                auto_detect = false, header = false,
                delim = {literal(self._sep)}, quote = '{quote}',
                escape = '{quote}', new_line = '\\n', null_padding = true,
                hive_partitioning = false, parallel = {not self._quoted})
            WHERE CASE WHEN c0 >= '!' THEN true
                ELSE regexp_matches(concat({', '.join(names)}), '\\S') END
        """)

    def read(self, parsers: Sequence[Parser]) -> list[Any]:
        return super().read([_SpareColumn(self), *parsers])[1:]

    def place(self, row: int) -> str:
        starts = (r.start for r, _ in self._rows())
        return f'line {next(islice(starts, row, None), "?")}'

    def _rows(self) -> Iterator[tuple[range, list[str]]]:
        r"""Yields the lines and cells of each row that is not blank. DuckDB
        keeps no line numbers.
        """
        with open(self._path, encoding='utf-8', newline='') as file:
            reader = csv.reader(
                file,
                delimiter=self._sep,
                skipinitialspace=True,
                quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            )
            start = 1
            for row in reader:
                if ''.join(row).strip(BLANK):
                    cells = [cell.strip() for cell in row]
                    yield range(start, reader.line_num + 1), cells
                start = reader.line_num + 1

    def _erase(self, num_lines: int) -> None:
        r"""Blanks the first lines. DuckDB's own `skip` takes too many where
        they hold quotes.
        """
        with open(self._path, 'r+b') as file:
            top = b''.join(islice(file, num_lines))
            file.seek(0)
            file.write(re.sub(b'[^\n]', b'\f', top))

    def _check_titles(self, columns: Sequence[int]) -> None:
        r"""Refuses a row above the header that is like the first below it."""

        def kinds(row: list[str]) -> list[bool]:
            cells = [row[i] for i in columns if i < len(row) and row[i]]
            return [bool(NUMERIC.fullmatch(cell)) for cell in cells]

        below = [kinds(row) for _, row in islice(self._rows(), 1)]
        for lines, row in self._above:
            if kinds(row) in below:
                self.fail(
                    f'line {lines.start} looks like data, but is above the '
                    f'header. Move the header up, or pass '
                    f'skip_rows={self._header_lines.start - 1}'
                )

    def _find_separator(self) -> str:
        with open(self._path, encoding='utf-8') as file:
            lines = list(islice(filter(str.strip, file), HEAD_ROWS))
        if any('\0' in line for line in lines[:1]):
            self.fail(
                'it is not UTF-8, UTF-16 or Latin-1 text. Pass encoding=, or '
                'end the name in .gz or .parquet if it is such a file'
            )
        if all('::' in line for line in lines):
            return '::'
        # Quoted text says nothing, and the sample may end inside some.
        is_cut = len(lines) == HEAD_ROWS
        lines = re.sub('"[^"]*"', 'x', ''.join(lines)).splitlines(True)
        lines = lines[: len(lines) // 2 + 1] if is_cut else lines
        sample = self._path.with_name('sample.txt')
        sample.write_text(''.join(lines), encoding='utf-8', newline='')
        [(sep,)] = self.db.execute(
            'SELECT Delimiter FROM sniff_csv(?, '
            "quote = '', comment = '', null_padding = true)",
            [str(sample)],
        ).fetchall()
        # DuckDB does not try the other two, and falls for a title's comma.
        data = ''.join(lines[len(lines) // 2 :])
        if sep not in data:
            return '::' if '::' in data else ' '
        if sep == ',' and (rival := _rival_of_comma(lines)):
            self.fail(
                f"both ',' and {rival!r} could separate its columns. Pass "
                f"sep={rival!r} or sep=','"
            )
        return sep

    def _find_header(self, rows: list[list[str]]) -> int | None:
        if self._options.header is False:
            return None
        for index, row in enumerate(rows):
            if self._is_header(row):
                return index
        if self._options.header:
            return 0
        first, *rest = rows
        # A wrong guess drops a row or adds one, so the columns must agree.
        votes: set[int | None] = set()
        for i, cell in enumerate(first):
            below = [row[i] for row in rest if i < len(row)]
            if NUMERIC.fullmatch(cell) or (cell and cell in below):
                votes.add(None)
            elif cell and below and all(map(NUMERIC.fullmatch, below)):
                votes.add(0)
        if len(votes) == 1:
            return votes.pop()
        self.fail(
            f'cannot tell whether the first row, {first[:10]}, is a header. '
            f'Pass header=True or header=False, or skip_rows= for a title'
        )


def _rival_of_comma(lines: list[str]) -> str | None:
    r"""Returns another separator that fits every line. DuckDB prefers the
    comma, even where it is a decimal mark or part of a name.
    """
    lines = [line.strip() for line in lines]
    for sep in ';\t|':
        if lines[0].count(sep) and len({x.count(sep) for x in lines}) == 1:
            return sep
    # Names and dates hold spaces too, so these count only around numbers.
    if all(' ' in x and ',' not in DECIMAL_COMMA.sub('', x) for x in lines):
        return ' '
    return None


class _SpareColumn:
    r"""Refuses rows whose cells have shifted, as after an unquoted comma."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.sql = [f"coalesce(trim(c{table.width}) <> '', false)"]

    def parse(self, *arrays: np.ndarray) -> None:
        self.table.check(
            arrays[0],
            self.table.width,
            'is one cell more than the first row has. Quote cells that hold '
            'the separator, or pass sep= or skip_rows=',
        )
