import torch
from torch import Tensor

from .adjacency import Adjacency
from .checks import check_positive
from .dense import matmul
from .index import checked_index
from .matrix import working_dtype

# Scores per block: small enough to stay in the processor's cache.
_BLOCK_SIZE = 2**22
_BLOCK_ROWS = 64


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
    check_positive(k, 'k')
    num_queries, num_keys = query.size(0), key.size(0)
    if rows is None:
        rows = torch.arange(num_queries, device=query.device)
    rows = torch.as_tensor(rows, device=query.device).reshape(-1)
    rows = checked_index(rows, num_queries, 'Query indices')
    dtype = working_dtype(torch.promote_types(query.dtype, key.dtype))
    key = key.to(dtype).contiguous()
    excluded = None
    if exclude is not None:
        excluded = Adjacency.of(exclude, (num_queries, num_keys)).matrix().t()

    score = key.new_full((len(rows), k), -torch.inf)
    index = torch.full_like(score, -1, dtype=torch.long)
    step = _BLOCK_SIZE // max(num_keys, 1) // _BLOCK_ROWS * _BLOCK_ROWS
    step = min(max(step, _BLOCK_ROWS), 16 * _BLOCK_ROWS)
    width = min(k, num_keys)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        queries = query.index_select(0, rows[part]).to(dtype)
        with torch.autocast(key.device.type, enabled=False):
            block = matmul(key, queries.T)
        if excluded is not None:
            pairs = excluded.select_rows(rows[part])
            block[pairs.col, pairs.row] = -torch.inf
        score[part, :width], index[part, :width] = _largest(block, width)
    if score.isnan().any():
        raise ValueError('Cannot rank: some scores are NaN')
    return score, index.masked_fill_(score == -torch.inf, -1)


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
