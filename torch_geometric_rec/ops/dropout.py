from collections.abc import Sequence

import torch
from torch import Tensor

from .checks import check_rate

_LEVELS = 2**16


def dropout_mask(
    shape: Sequence[int], p: float, device: torch.device | None = None
) -> Tensor:
    r"""A boolean mask whose entries are false with probability :obj:`p`,
    rounded down to a multiple of :math:`2^{-16}`.
    """
    check_rate(p)
    if torch.compiler.is_compiling():
        return torch.rand(tuple(shape), device=device) >= p
    # Drawing is the cost, so each 64-bit draw serves four entries.
    count = torch.Size(shape).numel()
    bits = torch.empty((count + 3) // 4, dtype=torch.long, device=device)
    draws = bits.random_(-(2**63), None).view(torch.int16)[:count]
    return (draws >= int(p * _LEVELS) - _LEVELS // 2).view(tuple(shape))


def dropout(x: Tensor, p: float, training: bool = True) -> Tensor:
    r""":func:`torch.nn.functional.dropout` with a cheaper mask."""
    if not training or p == 0:
        return x
    # Bytes convert to floats much faster than booleans do.
    mask = dropout_mask(x.shape, p, x.device).view(torch.uint8)
    return x * mask.to(x.dtype).div_(1 - p)
