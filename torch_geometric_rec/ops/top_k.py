from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .adjacency import Adjacency
from .checks import check_positive
from .dense import dot_scores
from .index import checked_index
from .jit import numba_kernel

# Scores per block: small enough to stay in the processor's cache.
_BLOCK_SIZE = 2**22
_BLOCK_ROWS = 64
_MAX_BLOCK_SIZE = 2**26
# Longer lists make insertion slower than `topk`.
_MAX_INSERTED = 128


@torch.no_grad()
def top_k(
    query: Tensor,
    key: Tensor,
    k: int,
    exclude: Tensor | Adjacency | None = None,
    rows: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    r"""The exact :obj:`k` keys with the largest dot product for each query,
    computed a block of queries at a time.

    Args:
        query (torch.Tensor): :obj:`[num_queries, num_channels]`.
        key (torch.Tensor): :obj:`[num_keys, num_channels]`.
        k (int): The length of each list.
        exclude (torch.Tensor or Adjacency, optional): (query, key) pairs that
            must not be returned.
        rows (torch.Tensor, optional): The queries to answer. (default: all)

    Returns:
        Scores and key indices, best first, each :obj:`[num_rows, k]`. A list
        with fewer candidates ends in scores of :obj:`-inf` and indices of
        :obj:`-1`.
    """
    if query.dim() != 2 or query.shape[1:] != key.shape[1:]:
        raise ValueError(
            f"'query' and 'key' must be matrices with the same number of "
            f'channels (got {list(query.shape)} and {list(key.shape)})'
        )
    key = key.contiguous()

    def scores(rows: Tensor) -> Tensor:
        return dot_scores(query.index_select(0, rows), key)

    size = (query.size(0), key.size(0))
    return top_k_of(scores, size, k, key.device, exclude, rows)


@torch.no_grad()
def top_k_of(
    scores: Callable[[Tensor], Tensor],
    size: tuple[int, int],
    k: int,
    device: torch.device,
    exclude: Tensor | Adjacency | None = None,
    rows: Tensor | None = None,
    banned: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """:func:`top_k` for any ``scores``, which gives a new ``[num_keys,
    len(rows)]`` block. No query gets the keys in ``banned``.
    """
    check_positive(k, 'k')
    num_queries, num_keys = size
    if rows is None:
        rows = torch.arange(num_queries, device=device)
    rows = torch.as_tensor(rows, device=device).reshape(-1)
    rows = checked_index(rows, num_queries, 'Query indices')
    step = block_rows(num_keys)
    parts = rows.split(step)
    excluded: Any = [None] * len(parts)
    if exclude is not None:
        pairs = Adjacency.of(exclude, size).matrix().t().select_rows(rows)
        borders = pairs.csr().ptr[step:-1:step].tolist()
        sides = (pairs.col, pairs.row % step)
        excluded = zip(*(side.tensor_split(borders) for side in sides))

    found = []
    for part, entries in zip(parts, excluded):
        block = scores(part)
        if entries is not None:
            block[entries] = -torch.inf
        if banned is not None:
            block.index_fill_(0, banned, -torch.inf)
        found.append(_largest(block, min(k, num_keys)))
    score, index = (torch.cat(lists) for lists in zip(*found))
    if score.isnan().any():
        raise ValueError('Cannot rank: some scores are NaN')
    if k > num_keys:
        score = F.pad(score, (0, k - num_keys), value=-torch.inf)
        index = F.pad(index, (0, k - num_keys))
    return score, index.masked_fill_(score == -torch.inf, -1)


def block_rows(num_keys: int) -> int:
    """The queries to score at once."""
    fit = _BLOCK_SIZE // max(num_keys, 1) // _BLOCK_ROWS * _BLOCK_ROWS
    rows = min(max(fit, _BLOCK_ROWS), 16 * _BLOCK_ROWS)
    return max(1, min(rows, _MAX_BLOCK_SIZE // max(num_keys, 1)))


def _largest(block: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The best ``k`` of each column, as rows."""
    num_keys, num_queries = block.shape
    depth = int((num_keys / max(k, 1)) ** 0.5)
    plain = block.is_cpu and block.dtype in (torch.float32, torch.float64)
    if depth < 4 or k > _MAX_INSERTED or not plain:
        return block.T.topk(k)
    # They lie in the k groups with the best maxima, and maxima vectorise where
    # `topk` does not.
    whole = num_keys // depth * depth
    maxima = block[:whole].unflatten(0, (-1, depth)).amax(1)
    maxima = torch.cat([maxima, block[whole:]])  # Groups of one.
    score = block.new_full((num_queries, k), -torch.inf)
    index = torch.full_like(score, -1, dtype=torch.long)
    arrays = (x.contiguous().numpy() for x in (block, maxima, score, index))
    _select(*arrays, depth)
    return score, index


@numba_kernel
def _select(
    block: np.ndarray,
    maxima: np.ndarray,
    score: np.ndarray,
    index: np.ndarray,
    depth: int,
) -> None:
    num_queries, k = score.shape

    def insert(query: int, value: float, key: int) -> None:
        at = k - 1
        while at > 0 and score[query, at - 1] < value:
            score[query, at] = score[query, at - 1]
            index[query, at] = index[query, at - 1]
            at -= 1
        score[query, at], index[query, at] = value, key

    bound = score[:, 0].copy()
    for group in range(len(maxima)):
        row = maxima[group]
        for query in range(num_queries):
            if not row[query] <= bound[query]:
                if np.isnan(row[query]):
                    score[query] = np.nan
                    return
                insert(query, row[query], group)
                bound[query] = score[query, k - 1]
    num_whole = len(block) // depth
    for query in range(num_queries):
        groups, least = index[query].copy(), bound[query]
        score[query], index[query] = -np.inf, -1
        for group in groups[groups >= 0]:
            start = group + min(group, num_whole) * (depth - 1)
            for key in range(
                start, start + (depth if group < num_whole else 1)
            ):
                value = block[key, query]
                if value >= least and value > score[query, k - 1]:
                    insert(query, value, key)
