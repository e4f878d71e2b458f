"""One view of a DataFrame, a Parquet file or a text file: cells as text."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, Protocol

import numpy as np

MAX_COLUMNS = 5_000
_ROUNDS_FROM = {'FLOAT': 2**24, 'DOUBLE': 2**53}


class Parser(Protocol):
    r"""Reads a column: DuckDB evaluates :obj:`sql` on each row, and
    :meth:`parse` gets one array per expression.
    """

    sql: list[str]

    def parse(self, *arrays: np.ndarray) -> Any: ...


class Table:
    r"""Rows in the DuckDB view :obj:`cells`, whose text columns are named
    :obj:`c0`, :obj:`c1`, ..., so that no user's name ever reaches SQL.

    Args:
        name (str): What messages call the table.
        folder (Path): An empty scratch folder, the only one DuckDB can touch.
    """

    header: list[str] | None
    width: int
    # Whether columns have types, and which then are strings and not numbers.
    is_typed = True
    strings: Sequence[int] = ()
    # Whether the table may come from a locale that writes 1.234,5.
    is_european = False

    def __init__(self, name: str, folder: Path) -> None:
        import duckdb

        self.name = name
        # The columns of floats, each with the size from which it rounds
        # integers, and the columns whose cells are lists or the like.
        self.floats: dict[int, int] = {}
        self.nested: set[int] = set()
        self.db = duckdb.connect(
            config={
                'autoinstall_known_extensions': False,
                'autoload_known_extensions': False,
                'temp_directory': str(folder),
            }
        )
        self.db.execute(
            f'SET allowed_directories = [{literal(str(folder))}];'
            'SET enable_external_access = false;'
            'SET enable_progress_bar = false;'
            "SET TimeZone = 'UTC'"
        )

    def open(self, source: Any) -> None:
        r"""Sets :obj:`header` and :obj:`width`."""
        raise NotImplementedError

    def select(self, columns: Sequence[int]) -> None:
        r"""Creates the view, with at least these columns."""
        raise NotImplementedError

    def read(self, parsers: Sequence[Parser]) -> list[Any]:
        r"""Returns each parser's result, from one pass over the rows."""
        sql = [expression for parser in parsers for expression in parser.sql]
        named = ', '.join(f'{e} AS e{i}' for i, e in enumerate(sql))
        result = self.db.execute(f'SELECT {named} FROM cells').fetchnumpy()
        arrays = (result.pop(name) for name in list(result))
        return [p.parse(*(next(arrays) for _ in p.sql)) for p in parsers]

    def cell(self, row: int, column: str) -> Any:
        r"""Returns an expression's value in one row, if there is that row."""
        query = f'SELECT {column} FROM cells LIMIT 1 OFFSET {row}'
        return (self.db.execute(query).fetchone() or [None])[0]

    def place(self, row: int) -> str:
        r"""Tells the user where to find a row."""
        return f'row {row} (from 0)'

    def label(self, column: int) -> str:
        r"""Tells the user which column is meant."""
        named = self.header is not None and column < len(self.header)
        return repr(self.header[column] if self.header and named else column)

    def check(self, bad: np.ndarray, column: int, problem: str) -> None:
        r"""Refuses the table if any row is bad, and shows the first."""
        if bad.any():
            row, count = int(bad.argmax()), int(bad.sum())
            value = (self.cell(row, f'c{column}') or '').strip()
            shown = repr(value[:80]) if value else 'an empty cell'
            more = f' (and {count - 1:,} more)' if count > 1 else ''
            self.fail(
                f'{self.place(row)}{more}, column {self.label(column)}: '
                f'{shown} {problem}'
            )

    def fail(self, message: str) -> NoReturn:
        r"""Refuses the table."""
        raise TableError(f'Cannot read {self.name}: {message}')

    def _set_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            self.fail(f'it has over {MAX_COLUMNS:,} columns')
        self.width = width

    def _note_types(self, columns: Sequence[int], types: Sequence[Any]) -> None:
        for i, kind in zip(columns, types):
            if str(kind) in _ROUNDS_FROM:
                self.floats[i] = _ROUNDS_FROM[str(kind)]
            elif kind.id in ('list', 'array', 'struct', 'map'):
                self.nested.add(i)


class TableError(ValueError):
    r"""A refusal that names its table already."""


class FrameTable(Table):
    r"""A pandas DataFrame. Named index levels count as its last columns."""

    def open(self, source: Any) -> None:
        levels = [i for i, name in enumerate(source.index.names) if name]
        levels = [i for i in levels if source.index.names[i] not in source]
        self._columns = [column for _, column in source.items()]
        self._columns += [source.index.get_level_values(i) for i in levels]
        self._set_width(len(self._columns))
        names = [column.name for column in self._columns]
        numbered = names == list(range(self.width))
        self.header = None if numbered else list(map(str, names))

    def select(self, columns: Sequence[int]) -> None:
        import pandas as pd

        frame, strings = {}, []
        for i in columns:
            values = pd.Series(self._columns[i].array)
            if isinstance(values.dtype, (pd.CategoricalDtype, pd.SparseDtype)):
                values = values.astype(object)
            if pd.api.types.infer_dtype(values) == 'string':
                strings.append(i)
                values = values.astype(object)
            elif values.dtype.kind in 'OcV':
                if any(map(pd.api.types.is_list_like, values)):
                    self.nested.add(i)
                # DuckDB would round a mix of large integers and floats.
                values = values.map(str, na_action='ignore').astype(object)
            frame[f'c{i}'] = values
        self.strings = strings
        self.db.register('frame', pd.DataFrame(frame, copy=False))
        self._note_types(columns, self.db.table('frame').types)
        self.db.execute(
            'CREATE VIEW cells AS SELECT COLUMNS(*)::VARCHAR FROM frame'
        )


class ParquetTable(Table):
    r"""A Parquet file."""

    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self._copy = folder / 'table.parquet'

    def open(self, source: Path) -> None:
        # DuckDB takes a path for a pattern, and its folders for columns.
        shutil.copyfile(source, self._copy)
        self._file = self.db.read_parquet(str(self._copy))
        self._set_width(len(self._file.columns))
        self.header = self._file.columns
        self._note_types(range(self.width), self._file.types)
        types = map(str, self._file.types)
        self.strings = [i for i, name in enumerate(types) if name == 'VARCHAR']

    def select(self, columns: Sequence[int]) -> None:
        cells = ', '.join(f'#{i + 1}::VARCHAR AS c{i}' for i in columns)
        self._file.project(cells).create_view('cells')


def literal(text: str) -> str:
    r"""Returns text as an SQL string, for statements without parameters."""
    return "'" + text.replace("'", "''") + "'"
