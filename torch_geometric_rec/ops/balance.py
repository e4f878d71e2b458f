"""Evens out the threads' work in a sparse product."""

import numpy as np
import torch
from torch import Tensor

# In entries times channels: less than this is over before it could pay.
_MIN_WORK = 2**23
_SHARES = np.linspace(0, 1, 17)


def empty_rows(ptr: Tensor, channels: int) -> tuple[int, int]:
    """How many empty rows to put before and after a CSR matrix.

    torch gives each thread as many rows, but ids are often ordered by degree,
    and users have more edges than items. Empty rows move the borders.
    """
    threads = torch.get_num_threads()
    if threads == 1 or not ptr.is_cpu:
        return 0, 0
    starts = ptr.numpy()
    num_rows = len(starts) - 1
    if int(starts[-1]) * channels < _MIN_WORK:
        return 0, 0
    extra = (_SHARES * num_rows).astype(np.int64)
    before = np.concatenate([extra, 0 * extra])[:, None]
    after = np.roll(before, len(extra))
    rows = -(-(before + num_rows + after) // threads)
    borders = (rows * np.arange(threads + 1) - before).clip(0, num_rows)
    # Writing a row costs about as much as reading two entries.
    cost = (np.diff(starts[borders]) + 2 * rows).max(axis=1)
    best = cost.argmin()
    if cost[best] > 0.95 * cost[0]:
        return 0, 0
    return int(before[best, 0]), int(after[best, 0])
