import torch
from torch import Tensor

from .adjacency import Adjacency
from .index import checked_index
from .matrix import working_dtype

# Scores per block: small enough to stay in the processor's cache.
_BLOCK_SIZE = 2**22
_MIN_BLOCK_ROWS = 32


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
    if k < 1:
        raise ValueError(f"'k' must be at least 1 (got {k})")
    num_queries, num_keys = query.size(0), key.size(0)
    if rows is None:
        rows = torch.arange(num_queries, device=query.device)
    rows = checked_index(rows, num_queries, 'Query indices')
    dtype = working_dtype(torch.promote_types(query.dtype, key.dtype))
    key = key.to(dtype)
    excluded = None
    if exclude is not None:
        excluded = Adjacency.of(exclude, (num_queries, num_keys)).matrix().t()

    score = key.new_full((len(rows), k), -torch.inf)
    index = torch.full_like(score, -1, dtype=torch.long)
    step = max(_MIN_BLOCK_ROWS, _BLOCK_SIZE // max(num_keys, 1))
    buffer = key.new_empty(min(step, len(rows)), num_keys)
    width = min(k, num_keys)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        queries = query.index_select(0, rows[part]).to(dtype)
        block = torch.mm(queries, key.T, out=buffer[: len(queries)])
        if excluded is not None:
            pairs = excluded.select_rows(rows[part])
            block[pairs.row, pairs.col] = -torch.inf
        score[part, :width], index[part, :width] = _largest(block, width)
    if score.isnan().any():
        raise ValueError('Cannot rank: some scores are NaN')
    return score, index.masked_fill_(score == -torch.inf, -1)


def _largest(block: Tensor, k: int) -> tuple[Tensor, Tensor]:
    # The best k entries lie in the k groups with the best maxima, and maxima
    # vectorise where `topk` does not.
    num_rows, num_cols = block.shape
    depth = int((num_cols / max(k, 1)) ** 0.5)
    if depth < 4:
        return block.topk(k)
    num_groups = num_cols // depth
    grouped = block[:, : depth * num_groups].unflatten(1, (depth, num_groups))
    group = grouped.amax(1).topk(k, sorted=False).indices
    column = torch.arange(num_cols, device=block.device)
    members = group.unsqueeze(2) + column[:depth] * num_groups
    rest = column[depth * num_groups :].expand(num_rows, -1)
    candidates = torch.cat([members.flatten(1), rest], dim=1)
    score, place = block.gather(1, candidates).topk(k)
    return score, candidates.gather(1, place)
