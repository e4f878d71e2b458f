"""Keeps the state of a training, so that a killed one can go on."""

import hashlib
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric_rec.data.archive import (
    PathLike,
    raw_bytes,
    read_archive,
    sparse_parts,
    write_archive,
)

from .distributed import on_first

KIND, VERSION = 'checkpoint', 1
FILE_NAME = 'training.ckpt'
# Saving takes at most about this share of the time.
_TIME_SHARE = 0.05


def digest(value: Any) -> Any:
    """``value`` as plain data that can be compared: tensors become hashes."""
    if isinstance(value, Tensor) and value.layout != torch.strided:
        return digest(sparse_parts(value))
    if isinstance(value, Tensor):
        return f'{[*value.shape]} {hashlib.sha1(raw_bytes(value)).hexdigest()}'
    if isinstance(value, (np.generic, np.ndarray)):
        return digest(value.tolist())
    if isinstance(value, dict):
        return {str(key): digest(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [digest(entry) for entry in value]
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    return type(value).__name__


def _difference(saved: Any, given: Any, name: str = '') -> str | None:
    if not isinstance(saved, dict) or not isinstance(given, dict):
        return None if saved == given else name
    # A setting that only one release has is no reason to refuse.
    shared = [key for key in saved if key in given]
    found = (_difference(saved[k], given[k], f'{name} {k}') for k in shared)
    return next(filter(None, found), None)


class Checkpoint:
    """The file in ``folder`` for the training that ``identity`` describes."""

    def __init__(self, folder: PathLike, identity: dict[str, Any]) -> None:
        self.path = Path(folder).expanduser() / FILE_NAME
        self.identity = digest(identity)
        self._next_time = 0.0

    def read(self) -> dict[str, Any] | None:
        saved = on_first(self._read)
        if saved is None:
            return None
        if name := _difference(saved['identity'], self.identity):
            raise ValueError(
                f"'{self.path}' belongs to another training: it differs in "
                f"'{name.strip()}'. Choose another folder, or delete this one"
            )
        return saved['state']

    def _read(self) -> Any:
        self.path.parent.mkdir(parents=True, exist_ok=True)  # Fail early.
        if not self.path.exists():
            return None
        return read_archive(self.path, KIND, VERSION)

    def write(self, state: dict[str, Any], force: bool) -> None:
        start = time.perf_counter()
        if force or start >= self._next_time:
            value = {'identity': self.identity, 'state': state}
            write_archive(self.path, KIND, VERSION, value)
            cost = time.perf_counter() - start
            self._next_time = start + cost / _TIME_SHARE
