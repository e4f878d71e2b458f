import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.nn import Ranker, RankingBlend, RatingBlend
from torch_geometric_rec.nn.models.base import GraphModel, evaluating
from torch_geometric_rec.nn.models.blend import weighted_sum
from torch_geometric_rec.ops.top_k import block_rows, top_k_of

from .evaluation import ranking_metrics, true_pairs

MAX_MODELS = 4
_STEPS = 10
_MAX_USERS = 10_000
_K = 20


@torch.no_grad()
def fit_blend(
    models: Sequence[GraphModel], val: HeteroData
) -> RankingBlend | RatingBlend:
    r"""Blends up to four trained ranking models, or rating models. Of the
    weights in tenths that add up to one, it takes those with the best NDCG@20
    (on at most 10,000 users) or RMSE.

    Args:
        models (list): Models that were trained without the validation pairs.
        val (HeteroData): A graph with those pairs.
    """
    if not 1 <= len(models) <= MAX_MODELS:
        raise ValueError(
            f'Expected 1 to {MAX_MODELS} models (got {len(models)})'
        )
    cls: Any = RankingBlend if isinstance(models[0], Ranker) else RatingBlend
    pairs, rating = true_pairs(val)
    blend = cls(models).to(pairs.device)
    counts = itertools.product(range(_STEPS + 1), repeat=len(models))
    grid = torch.tensor([c for c in counts if sum(c) == _STEPS]) / _STEPS
    grid = grid.to(pairs.device)
    with evaluating(blend):
        if cls is RankingBlend:
            scores = _ranking_scores(blend, val, pairs, grid)
        elif rating is None:
            raise ValueError("Rating models need ratings in 'edge_label'")
        else:
            parts = blend.parts(val, pairs)
            scores = -(grid.to(parts) @ parts - rating).square().mean(dim=1)
    blend.weights.copy_(grid[scores.argmax()])
    return blend.eval()


def _ranking_scores(
    blend: RankingBlend, val: HeteroData, pairs: Tensor, grid: Tensor
) -> Tensor:
    graph, users = blend.prepare(val), pairs[0].unique()
    users = users[:: -(-len(users) // _MAX_USERS)].contiguous()
    parts, seen = blend.parts(graph), graph.pairs

    def mixed(weights: Tensor, blocks: Tensor, _: Tensor) -> Tensor:
        return weighted_sum(weights, blocks)

    lists = []
    for rows in users.split(block_rows(graph.num_items)):
        blocks, rest = parts(rows), (seen.size, _K, graph.device, seen, rows)
        found = [top_k_of(partial(mixed, w, blocks), *rest)[1] for w in grid]
        lists.append(torch.stack(found))
    user, item = pairs[:, torch.isin(pairs[0], users)]
    relevant = torch.stack([torch.searchsorted(users, user), item])
    return torch.tensor(
        [
            ranking_metrics(ranking, relevant, _K, 'ndcg')[f'ndcg@{_K}']
            for ranking in torch.cat(lists, dim=1)
        ]
    )
