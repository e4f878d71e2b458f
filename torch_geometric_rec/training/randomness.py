"""Uses torch's global generators without disturbing the caller's."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


def _generators(device: torch.device) -> list[torch.Generator]:
    if device.type != 'cuda':
        return [torch.default_generator]
    index = torch.empty(0, device=device).device.index  # Also starts CUDA.
    return [torch.default_generator, torch.cuda.default_generators[index]]


def random_state(device: torch.device) -> list[Tensor]:
    return [generator.get_state() for generator in _generators(device)]


def set_random_state(device: torch.device, states: list[Tensor]) -> None:
    for generator, state in zip(_generators(device), states):
        generator.set_state(state)


@contextmanager
def seeded(seed: int | None, device: torch.device) -> Iterator[None]:
    """Starts from ``seed``, if there is one, and then restores the state."""
    if seed is None:
        yield
        return
    before = random_state(device)
    try:
        for generator in _generators(device):
            generator.manual_seed(seed)
        yield
    finally:
        set_random_state(device, before)
