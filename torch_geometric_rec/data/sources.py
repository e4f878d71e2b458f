"""Opens whatever a user passes as a table."""

import csv
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .table import FrameTable, ParquetTable, Table, TableError
from .text_table import TextOptions, TextTable

OTHER_FORMATS = (
    '.7z .bz2 .feather .json .jsonl .npy .npz .ods .pickle .pkl .pt .tar .tgz '
    '.xls .xlsx .xz .zip .zst'
).split()
QUOTE_ADVICE = 'Close the quote, or pass quoted=False if quotes are plain text'


@contextmanager
def open_table(
    source: Any, options: TextOptions, is_header: Callable[[list[str]], bool]
) -> Iterator[Table]:
    r"""Opens a path or a DataFrame, and rewords the parsers' errors."""
    import duckdb
    import pandas as pd

    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        table: Table
        if isinstance(source, pd.DataFrame):
            table = FrameTable('the DataFrame', folder)
        else:
            source = _checked_path(source)
            if source.suffix.lower() in ('.parquet', '.pq'):
                table = ParquetTable(f"'{source}'", folder)
            else:
                table = TextTable(f"'{source}'", folder, options, is_header)
        try:
            table.open(source)
            yield table
        except TableError:
            raise
        except UnicodeError as error:
            table.fail(f'{error}. Pass the right encoding=')
        except (BadGzipFile, EOFError, zlib.error) as error:
            table.fail(f'it is not a complete gzip file ({error})')
        except csv.Error as error:
            table.fail(f'{error}. {QUOTE_ADVICE}')
        except (ValueError, duckdb.InvalidInputException) as error:
            table.fail(_reworded(str(error)))
        finally:
            table.db.close()


def _checked_path(source: Any) -> Path:
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(
            f"Expected a path or a DataFrame (got '{type(source).__name__}')"
        )
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(
            f"'{source}' is not a file. Folders, patterns and URLs are not read"
        )
    suffix = Path(path.name.lower().removesuffix('.gz')).suffix
    if suffix in OTHER_FORMATS:
        raise ValueError(
            f"Cannot read '{path}': only text, gzipped text and Parquet are "
            f'read. Unpack it, or load it with pandas and pass the DataFrame'
        )
    return path


def _reworded(message: str) -> str:
    r"""Replaces DuckDB's advice, which is to drop the rows."""
    line = re.search(r'CSV Error on Line: (\d+)', message)
    if line is None:
        return message
    if 'Expected Number of Columns' in message:
        return (
            f'line {line[1]} has more cells than the first row. Quote cells '
            f'that hold the separator, or pass sep= or skip_rows='
        )
    return f'line {line[1]} has a stray quote or is too long. {QUOTE_ADVICE}'
