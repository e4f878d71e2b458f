"""Replaces a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def written_whole(path: Path, tag: str = '') -> Iterator[Path]:
    r"""Yields a path to write to, which becomes :obj:`path` on success.

    A caller that holds a lock needs no :obj:`tag` of its own, and then
    overwrites what a killed process left.
    """
    path = path.resolve()  # A link keeps pointing at the file.
    if path.exists() and not path.is_file():
        # Renaming would put a plain file in the place of a pipe or a device.
        error = IsADirectoryError if path.is_dir() else OSError
        raise error(f"Cannot write '{path}': it exists, and is not a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f'{path.name}{tag}.partial')
    try:
        if path.is_file():  # A private file stays private throughout.
            partial.touch()
            shutil.copymode(path, partial)
        yield partial
        with open(partial, 'r+b') as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
