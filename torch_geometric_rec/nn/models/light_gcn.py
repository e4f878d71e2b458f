import torch
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn.conv import LRGCCFConv
from torch_geometric_rec.ops.checks import check_count
from torch_geometric_rec.ops.dense import take_rows

from .base import RankingModel


class LightGCN(RankingModel):
    r"""The model from `"LightGCN: Simplifying and Powering Graph Convolution
    Network for Recommendation" <https://arxiv.org/abs/2002.02126>`_: the mean
    of :math:`\mathbf{\hat{A}}^l \mathbf{E}` over :math:`l = 0, \ldots, L`.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int, optional): Size of each embedding.
            (default: :obj:`64`)
        num_layers (int, optional): The number of hops :math:`L`. Zero gives
            matrix factorisation. (default: :obj:`3`)
        init ((float, float), optional): The mean and standard deviation of
            the initial embeddings. (default: :obj:`(0.0, 0.1)`)
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 64,
        num_layers: int = 3,
        init: tuple[float, float] = (0.0, 0.1),
    ) -> None:
        super().__init__(num_users, num_items)
        self.num_layers = check_count(num_layers, 'num_layers')
        self.init = init
        self.embedding = torch.nn.Embedding(
            num_users + num_items, embedding_dim
        )
        self.conv = LRGCCFConv(self_loops=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.embedding.weight, *self.init)

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        first = x = self.embedding.weight
        if self.num_layers == 0:
            return take_rows(first, nodes)
        # Horner's scheme: the last hop needs only the rows that are read.
        for _ in range(self.num_layers - 1):
            x = self.conv(x, graph.adjacency) + first
        x = self.conv(x, graph.adjacency, targets=nodes) + take_rows(
            first, nodes
        )
        return x / (self.num_layers + 1)
