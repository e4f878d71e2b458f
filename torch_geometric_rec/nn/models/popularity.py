import torch
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.ops.rows import take_rows

from .base import RankingModel


class Popularity(RankingModel):
    r"""Scores an item by its number of training edges. It needs no training.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
    """

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        user, item = graph.pairs.degree()
        out = torch.cat([torch.ones_like(user), item])
        return take_rows(out.unsqueeze(1), nodes)
