"""Remembers what was built from a graph object while its contents stay."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

T = TypeVar('T')

# An entry ends with the graph object that it belongs to.
_entries = WeakIdKeyDictionary()


def same_tensor(a: Tensor, b: Tensor) -> bool:
    """Compares contents: addresses and version counters would miss edits made
    through NumPy.
    """
    return a.device == b.device and a.dtype == b.dtype and torch.equal(a, b)


def reuse(
    owner: Any, key: Hashable, parts: Sequence[Tensor], build: Callable[[], T]
) -> T:
    """``build()``, which reads only ``parts`` and does not keep ``owner``."""
    slots = _entries.get(owner)
    if slots is None:
        slots = _entries[owner] = {}
    copies, value = slots.get(key, (None, None))
    if copies is None or not all(map(same_tensor, copies, parts)):
        # Inference tensors could not serve a later training step.
        with torch.inference_mode(False), torch.no_grad():
            value = build()
            slots[key] = [part.clone() for part in parts], value
    return value
