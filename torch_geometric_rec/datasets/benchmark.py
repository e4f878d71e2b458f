"""What all downloaded datasets share: fetching, locking and the cache."""

import hashlib
import os
import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import torch
from torch_geometric.data import Data, HeteroData, InMemoryDataset

from torch_geometric_rec.data.atomic import written_whole

from .download import RawFile

# Raise this whenever a dataset's graph changes, to retire old caches.
_CACHE_VERSION = 1
# What fetching or parsing a wrong file raises.
_FILE_ERRORS = (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error)


class BenchmarkDataset(InMemoryDataset):
    r"""A dataset of one graph, built from downloaded files.

    A subclass sets :obj:`folder` and :obj:`files`, and writes :meth:`read`.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    #: The dataset's folder, under :obj:`root` and on a mirror.
    folder: str
    files: Sequence[RawFile]

    # PyG's own steps take no lock, write in place and unpickle a cache file,
    # so the constructor calls `download` and `process` itself.
    has_download = False
    has_process = False

    def __init__(
        self,
        root: str | os.PathLike[str],
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        force_reload: bool = False,
    ) -> None:
        self._transform_key = _transform_key(pre_transform)
        force_reload = force_reload or self._transform_key == '-uncached'
        super().__init__(
            os.fspath(root), transform, pre_transform, force_reload=force_reload
        )
        self._fetched: list[Path] = []
        path = Path(self.processed_paths[0])
        if path.exists() and not force_reload:  # The root may be read-only.
            self.load(str(path))
            return

        from filelock import FileLock

        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / '.lock'):
            if force_reload or not path.exists():
                self.download()
                self.process()
            self.load(str(path))

    @property
    def options(self) -> dict[str, Any]:
        r"""The arguments that change the graph. They name its cache file."""
        return {}

    def read(self) -> HeteroData:
        r"""Builds the graph from :obj:`raw_paths`."""
        raise NotImplementedError

    @property
    def raw_dir(self) -> str:
        return os.path.join(self.root, self.folder, 'raw')

    @property
    def processed_dir(self) -> str:
        return os.path.join(self.root, self.folder, 'processed')

    @property
    def raw_file_names(self) -> list[str]:
        return [file.name for file in self.files]

    @property
    def processed_file_names(self) -> str:
        options = ''.join(f'-{k}={v}' for k, v in self.options.items())
        return f'v{_CACHE_VERSION}{options}{self._transform_key}.pt'

    def download(self) -> None:
        for file, path in zip(self.files, map(Path, self.raw_paths)):
            with self.blaming(file):
                if path.exists():
                    file.verify(path)
                else:
                    file.fetch(self.folder, path.parent)
                    self._fetched.append(path)

    @contextmanager
    def blaming(self, file: RawFile) -> Iterator[None]:
        r"""Reports an error inside the block as a fault of :obj:`file`."""
        raw_dir = Path(self.raw_dir)
        try:
            yield
        except _FILE_ERRORS as cause:
            # A bad download must not block the next try, while a file that
            # the user put there is not ours to delete.
            if raw_dir / file.name in self._fetched:
                (raw_dir / file.name).unlink()
            raise file.error(self.folder, raw_dir, cause) from cause

    def process(self) -> None:
        data = self.read()
        if self.pre_transform is not None:
            data = self.pre_transform(data)
        if not isinstance(data, (Data, HeteroData)):
            raise TypeError(
                f"'pre_transform' must return one graph (got "
                f"'{type(data).__name__}'); pass a split as 'transform'"
            )
        with written_whole(Path(self.processed_paths[0])) as partial:
            torch.save((data.to_dict(), None, type(data)), partial)

    def load(self, path: str, data_cls: Any = None) -> None:
        # PyG's `load` falls back to running the code in a file.
        try:
            state, self.slices, data_cls = torch.load(path, weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as e:
            raise OSError(
                f"Cannot load '{path}': it is damaged, or holds more than "
                f"tensors and plain values. Pass 'force_reload=True' to "
                f'rebuild it.'
            ) from e
        self.data = data_cls.from_dict(state)

    def __repr__(self) -> str:
        options = ', '.join(f'{k}={v!r}' for k, v in self.options.items())
        return f'{type(self).__name__}({options})'


def _transform_key(transform: Callable | None) -> str:
    if transform is None:
        return ''
    try:
        # Unlike its `repr`, a pickle holds all of a transform's options.
        return f'-{hashlib.sha256(pickle.dumps(transform)).hexdigest()[:16]}'
    except (pickle.PicklingError, AttributeError, TypeError):
        return '-uncached'  # One lambda cannot be told from another.
