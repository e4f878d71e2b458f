from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .checks import check_rate
from .jit import numba_kernel

_LEVELS = 2**16
_MIN_HASHED = 2**12


def dropout_mask(
    shape: Sequence[int], p: float, device: torch.device | None = None
) -> Tensor:
    r"""A boolean mask whose entries are false with probability :obj:`p`,
    rounded down to a multiple of :math:`2^{-16}`.
    """
    check_rate(p)
    if torch.compiler.is_compiling():
        return torch.rand(tuple(shape), device=device) >= p
    threshold = int(p * _LEVELS)
    mask = torch.empty(tuple(shape), dtype=torch.bool, device=device)
    if not mask.is_cpu or mask.numel() < _MIN_HASHED:
        return torch.rand(tuple(shape), device=device) >= threshold / _LEVELS
    # torch's generator is serial and slow, so it only gives the seed.
    seed = int(torch.randint(2**62, (), device=mask.device))
    _hash_mask(mask.view(-1).numpy(), seed, threshold)
    return mask


@numba_kernel
def _hash_mask(mask: np.ndarray, seed: int, threshold: int) -> None:
    # SplitMix64, whose draws do not depend on each other and so vectorise.
    # Each serves four entries.
    bits = np.empty(1024, np.uint64)
    draws, bound = bits.view(np.uint16), np.uint16(threshold)
    for start in range(0, len(mask), len(draws)):
        for i in range(len(bits)):
            z = np.uint64(seed + start + i) * np.uint64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits[i] = z ^ (z >> np.uint64(31))
        part = mask[start : start + len(draws)]
        for i in range(len(part)):
            part[i] = draws[i] >= bound


class _Masked(torch.autograd.Function):
    # It keeps a byte per entry, where a product would keep a float.
    @staticmethod
    def forward(ctx: Any, x: Tensor, mask: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(mask)
        ctx.scale = scale
        # Bytes convert to floats much faster than booleans do.
        out = mask.view(torch.uint8).to(x.dtype)
        return torch.addcmul(x.new_zeros(()), out, x, value=scale, out=out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        return _Masked.apply(grad, *ctx.saved_tensors, ctx.scale), None, None


def dropout(x: Tensor, p: float, training: bool = True) -> Tensor:
    r""":func:`torch.nn.functional.dropout` with a cheaper mask."""
    if not training or p == 0:
        return x
    mask = dropout_mask(x.shape, p, x.device)
    if torch.compiler.is_compiling():
        return x * mask / (1 - p)
    return _Masked.apply(x, mask, 1 / (1 - p))
