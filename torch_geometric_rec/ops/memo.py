from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

T = TypeVar('T')


class Memo:
    """Values derived from an object that never changes, each built once."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._values:
            compiling = torch.compiler.is_compiling()
            if not compiling and torch.is_inference_mode_enabled():
                # Inference tensors could not serve a later training step.
                with torch.inference_mode(False):
                    self._values[key] = build()
            else:
                self._values[key] = build()
        return self._values[key]
