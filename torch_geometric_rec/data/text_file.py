"""Copies a user's text file into the one form that the parser is given."""

import gzip
import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import IO

MAX_CHARACTERS = 2**34
MAX_LINE_LENGTH = 2**20
# In order of preference. Given free choice, the detector takes short Latin-1
# files for Japanese.
ENCODINGS = ['utf_8', 'utf_16', 'cp1252', 'latin_1']


def copy_as_utf8(
    path: Path, target: Path, encoding: str | None, skip_rows: int
) -> bool:
    r"""Writes the text as UTF-8 with plain line ends and the same line
    numbers. Returns whether it has a quote character.
    """
    has_quote = False
    with (
        _open(path, encoding or _encoding(path)) as file,
        open(target, 'w', encoding='utf-8', newline='') as out,
    ):
        for _, _ in zip(range(skip_rows), file):
            out.write('\n')
        for block in _blocks(file):
            has_quote = has_quote or '"' in block
            out.write(block.replace('\ufeff', ''))
    return has_quote


def replace_separator(source: Path, target: Path, old: str, new: str) -> None:
    r"""Copies a file, replacing its separator outside of quotes. A space
    stands for any run of spaces.
    """
    pattern = r'^ +| +$|( +)' if old == ' ' else f'({re.escape(old)})'
    regex = re.compile(f'("[^"\n]*")|{pattern}', re.MULTILINE)
    slow = ['"', '  ', ' \n', '\n '] if old == ' ' else ['"']
    with (
        open(source, encoding='utf-8') as file,
        open(target, 'w', encoding='utf-8', newline='') as out,
    ):
        for block in _blocks(file):
            if block[0] == ' ' or any(part in block for part in slow):
                out.write(regex.sub(lambda m: m[1] or new * bool(m[2]), block))
            else:
                out.write(block.replace(old, new))


def _open(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == '.gz' else open
    return opener(path, 'rt', encoding=encoding, newline=newline)


def _blocks(file: IO[str]) -> Iterator[str]:
    r"""Yields whole lines, many at a time."""
    size = 0
    while block := file.read(MAX_LINE_LENGTH):
        rest = file.readline(MAX_LINE_LENGTH)
        if len(rest) == MAX_LINE_LENGTH:
            raise ValueError(f'a line has over {MAX_LINE_LENGTH:,} characters')
        size += len(block) + len(rest)
        if size > MAX_CHARACTERS:
            raise ValueError(f'it has over {MAX_CHARACTERS:,} characters')
        yield block + rest


def _encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    # ASCII says nothing about the encoding, and the file may not fit in memory.
    with _open(path, 'latin_1', newline='') as file:
        sample = next(filterfalse(str.isascii, _blocks(file)), '')
    sample += '\0' * (len(sample) % 2)  # Completes a UTF-16 line end.
    # Ids do not look like prose, so the detector's score must not count.
    matches = from_bytes(
        sample.encode('latin_1'),
        cp_isolation=ENCODINGS,
        threshold=float('inf'),
        preemptive_behaviour=False,
    )
    names = [name for match in matches for name in match.could_be_from_charset]
    return min(names, key=ENCODINGS.index)
