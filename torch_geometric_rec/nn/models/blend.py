from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.ops.top_k import top_k_of

from .base import Ranker, RatingModel, Scores

# A model's scores are measured against their spread over so many best items.
_SPREAD_LENGTH = 100


def _weights(models: Sequence[Any], weights: Any, kind: type) -> Tensor:
    if len(models) == 0 or not all(isinstance(m, kind) for m in models):
        raise TypeError(f'This blend needs a list of {kind.__name__} models')
    if weights is None:
        weights = [1 / len(models)] * len(models)
    weights = torch.as_tensor(weights, dtype=torch.float32).clone()
    if weights.shape != (len(models),):
        raise ValueError(f'Expected {len(models)} weights, one for each model')
    held = (x for m in models for x in (*m.parameters(), *m.buffers()))
    return weights.to(next(held, weights).device)


class RankingBlend(Ranker):
    r"""A weighted sum of trained ranking models' scores. Each user's scores are
    first divided by their standard deviation over the model's 100 best unseen
    items, so that models of any scale mix.

    Args:
        models (list): The models.
        weights (list, optional): One for each. (default: equal ones)
    """

    weights: Tensor

    def __init__(self, models: Sequence[Ranker], weights: Any = None) -> None:
        weights = _weights(models, weights, Ranker)
        super().__init__(models[0].num_users, models[0].num_items)
        self.models: Any = torch.nn.ModuleList(models)
        self.register_buffer('weights', weights)

    def parts(self, graph: PreparedGraph) -> Callable[[Tensor], Tensor]:
        r"""As :meth:`scorer`, with a first dimension for the models."""
        scorers, seen = [m.scorer(graph) for m in self.models], graph.pairs

        def scaled(scores: Scores, users: Tensor) -> Tensor:
            block = scores(users)
            best, item = top_k_of(
                lambda _: block.clone(),
                seen.size,
                _SPREAD_LENGTH,
                graph.device,
                seen,
                users,
            )
            best = best.masked_fill(item < 0, torch.nan)
            variance = (
                (best - best.nanmean(1, keepdim=True)).square().nanmean(1)
            )
            return block / torch.where(variance > 0, variance.sqrt(), 1)

        return lambda users: torch.stack([scaled(s, users) for s in scorers])

    def scorer(self, graph: PreparedGraph) -> Scores:
        parts = self.parts(graph)
        return lambda users: weighted_sum(self.weights, parts(users))


class RatingBlend(RatingModel):
    r"""A weighted sum of trained rating models' predictions.

    Args:
        models (list): The models.
        weights (list, optional): One for each. (default: equal ones)
    """

    weights: Tensor

    def __init__(
        self, models: Sequence[RatingModel], weights: Any = None
    ) -> None:
        weights = _weights(models, weights, RatingModel)
        super().__init__(models[0].rating_levels)
        self.rating_levels = self.rating_levels.to(weights.device)
        self.models = torch.nn.ModuleList(models)
        self.register_buffer('weights', weights)

    def parts(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Each model's predictions, as rows."""
        graph = self.prepare(data)
        return torch.stack([m(graph, edge_label_index) for m in self.models])

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Predicts the rating of each pair in :obj:`edge_label_index`."""
        return weighted_sum(self.weights, self.parts(data, edge_label_index))


def weighted_sum(weights: Tensor, parts: Tensor) -> Tensor:
    out = parts[0] * weights[0]
    for weight, part in zip(weights[1:], parts[1:]):
        out.addcmul_(part, weight.to(part))
    return out
