from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .adjacency import Adjacency
from .checks import check_positive
from .dense import dot_scores
from .index import checked_index

# Scores per block: small enough to stay in the processor's cache.
_BLOCK_SIZE = 2**22
_BLOCK_ROWS = 64
_MAX_BLOCK_SIZE = 2**26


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
    excluded = None
    if exclude is not None:
        excluded = Adjacency.of(exclude, size).matrix().t()

    found = []
    for part in rows.split(block_rows(num_keys)):
        block = scores(part)
        if excluded is not None:
            pairs = excluded.select_rows(part)
            block[pairs.col, pairs.row] = -torch.inf
        if banned is not None:
            block.index_fill_(0, banned, -torch.inf)
        found.append(_largest(block, min(k, num_keys)))
    score, index = (torch.cat(parts) for parts in zip(*found))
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
    # They lie in the k groups with the best maxima, and maxima vectorise where
    # `topk` does not.
    num_keys, num_queries = block.shape
    depth = int((num_keys / max(k, 1)) ** 0.5)
    if depth < 4:
        return block.T.topk(k)
    num_groups = num_keys // depth
    maxima = block[: depth * num_groups].unflatten(0, (-1, depth)).amax(1)
    group = maxima.T.topk(k, sorted=False).indices
    key = torch.arange(num_keys, device=block.device)
    members = group.unsqueeze(2) * depth + key[:depth]
    rest = key[depth * num_groups :].expand(num_queries, -1)
    candidates = torch.cat([members.flatten(1), rest], dim=1)
    score, place = block.T.gather(1, candidates).topk(k)
    return score, candidates.gather(1, place)
