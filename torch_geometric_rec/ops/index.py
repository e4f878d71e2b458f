"""Checking and sorting of indices.

The kernels behind the products read out of bounds on a bad index, so every
index that a caller supplies passes :func:`checked_index` first.
"""

import numpy as np
import torch
from torch import Tensor

from .jit import numba_kernel, opaque

MAX_SIZE = 2**31 - 1


def check_size(size: int, name: str) -> None:
    """Refuses a count that 32-bit indices cannot hold."""
    if not 0 <= size <= MAX_SIZE:
        raise ValueError(
            f'The number of {name} must be in [0, {MAX_SIZE}] (got {size})'
        )


def check_integer(index: Tensor, name: str) -> None:
    if index.dtype == torch.bool or (
        index.is_floating_point() and index.numel()
    ):
        raise TypeError(f'{name} must hold integers (got {index.dtype})')


def check_pairs(index: Tensor, name: str) -> None:
    if not isinstance(index, Tensor):
        raise TypeError(f'{name} must be a tensor (got {type(index).__name__})')
    if index.dim() != 2 or index.size(0) != 2:
        raise ValueError(
            f'{name} must have shape [2, num_edges] (got {list(index.shape)})'
        )
    check_integer(index, name)


def _like_index(index: Tensor, *_: object) -> Tensor:
    return index.new_empty(index.shape, dtype=torch.int32)


@opaque(_like_index)
def checked_index(index: Tensor, size: int, name: str) -> Tensor:
    """An int32 copy of ``index``, whose values must lie in ``[0, size)``."""
    check_integer(index, name)
    if index.numel() > 0:
        # Read together, because each read makes the host wait for a GPU.
        low, high = map(int, torch.stack(torch.aminmax(index)).cpu().unbind())
        if low < 0 or high >= size:
            raise IndexError(
                f'{name} must lie in [0, {size}) '
                f'(got {low if low < 0 else high})'
            )
    return index.to(
        torch.int32, copy=True, memory_format=torch.contiguous_format
    )


def count_indices(index: Tensor, size: int) -> Tensor:
    """How often each of ``range(size)`` occurs in a checked vector."""
    if index.is_cpu:
        return index.bincount(minlength=size)
    # `bincount` would wait for the device, to learn the range of the values.
    ones = torch.ones_like(index, dtype=torch.long)
    return ones.new_zeros(size).index_add_(0, index, ones)


@numba_kernel
def _counting_sort(
    row: np.ndarray,
    col: np.ndarray,
    ptr: np.ndarray,
    sorted_col: np.ndarray,
    order: np.ndarray,
) -> None:
    # Shifted by one, so that filling a row leaves the next row's start behind.
    # Unsigned indices spare Numba its test for negative ones.
    free = ptr[1:]
    for entry in range(len(row)):
        free[np.uint32(row[entry])] += 1
    start = 0
    for i in range(len(free)):
        start, free[i] = start + free[i], start
    for entry in range(len(row)):
        home = np.uint32(row[entry])
        slot = np.uint32(free[home])
        free[home] += 1
        sorted_col[slot] = col[entry]
        order[slot] = entry


def _like_sorted(row: Tensor, col: Tensor, num_rows: int) -> tuple:
    return row.new_empty(num_rows + 1), _like_index(col), _like_index(col)


def _sort_with_torch(
    row: Tensor, col: Tensor, num_rows: int
) -> tuple[Tensor, Tensor, Tensor]:
    row, order = row.sort(stable=True)
    bounds = torch.arange(num_rows + 1, dtype=row.dtype, device=row.device)
    ptr = torch.searchsorted(row, bounds, out_int32=True)
    return ptr, col.index_select(0, order), order.int()


@opaque(_like_sorted)
def sort_by_row(
    row: Tensor, col: Tensor, num_rows: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Row pointers, columns and the stable order of checked int32 entries."""
    if not row.is_cpu:
        return _sort_with_torch(row, col, num_rows)
    out = row.new_zeros(num_rows + 1), _like_index(col), _like_index(col)
    _counting_sort(*(tensor.numpy() for tensor in (row, col, *out)))
    return out


def row_entries(ptr: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of some checked rows: their new pointers, and each of their entries' new
    row and old position.
    """
    start = ptr.index_select(0, rows)
    count = ptr.index_select(0, rows + 1) - start
    row = torch.repeat_interleave(count)
    new_ptr = torch.cat([count.new_zeros(1), count.cumsum(0).int()])
    slot = torch.arange(len(row), dtype=row.dtype, device=row.device)
    return new_ptr, row, slot.add_((start - new_ptr[:-1]).index_select(0, row))
