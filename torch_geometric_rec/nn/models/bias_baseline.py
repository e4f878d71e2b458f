from collections.abc import Sequence

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.ops import Adjacency, spmm

from .base import RatingModel, rating_levels_of

_NUM_SWEEPS = 20


class BiasBaseline(RatingModel):
    r"""Predicts :math:`\mu + b_u + b_i`: the mean rating of the given graph,
    plus biases fitted to it by ridge regression. It needs no training.

    Args:
        rating_levels (torch.Tensor or list): The possible ratings, ascending.
        penalty (float, optional): The weight of the squared biases against
            the sum of squared errors. (default: :obj:`5.0`)
    """

    inductive = True

    def __init__(
        self, rating_levels: Tensor | Sequence[float], penalty: float = 5.0
    ) -> None:
        super().__init__(rating_levels)
        if penalty <= 0:
            raise ValueError(f"'penalty' must be positive (got {penalty})")
        self.penalty = penalty

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Predicts the rating of each pair in :obj:`edge_label_index`."""
        graph = self.prepare(data)
        mean, user, item = self.biases(graph)
        pairs = Adjacency.of(edge_label_index, graph.pairs.size)
        return mean + user[pairs.src] + item[pairs.dst]

    def biases(self, graph: PreparedGraph) -> tuple[Tensor, Tensor, Tensor]:
        r"""The mean, the bias of each user and that of each item."""
        rating_levels_of(graph)
        return graph.memo(('biases', self.penalty), lambda: self._solve(graph))

    def _solve(self, graph: PreparedGraph) -> tuple[Tensor, Tensor, Tensor]:
        assert graph.rating is not None
        mean = graph.rating.mean()
        to_items = graph.pairs.matrix()
        to_users = to_items.t()
        residual = Adjacency.of(graph.pairs, edge_weight=graph.rating - mean)
        user_sum, item_sum = (s.unsqueeze(1) for s in residual.degree())
        user_count, item_count = (
            count.unsqueeze(1) + self.penalty for count in graph.pairs.degree()
        )
        user = torch.zeros_like(user_sum)
        for _ in range(_NUM_SWEEPS):
            item = (item_sum - spmm(to_items, user)) / item_count
            user = (user_sum - spmm(to_users, item)) / user_count
        return mean, user.view(-1), item.view(-1)
