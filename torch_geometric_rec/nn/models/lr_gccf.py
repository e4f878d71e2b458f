import torch
from torch import Tensor

from torch_geometric_rec.nn.conv import LRGCCFConv

from .layered import LinearModel


class LRGCCF(LinearModel):
    r"""The model from `"Revisiting Graph based Collaborative Filtering: A
    Linear Residual Graph Convolutional Network Approach"
    <https://arxiv.org/abs/2001.10167>`_: free embeddings through an
    :class:`LRGCCFConv`.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int, optional): Size of each hop's embedding.
            (default: :obj:`64`)
        num_layers (int, optional): The number of hops. (default: :obj:`3`)
        residual (bool, optional): Whether every hop adds to the score, or the
            last alone gives it. (default: :obj:`True`)
        weights (bool, optional): Whether each hop has the paper's weight
            matrix, which the authors' code leaves out. (default: :obj:`False`)
        popularity_power (float, optional): See :class:`RankingModel`.
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 64,
        num_layers: int = 3,
        residual: bool = True,
        weights: bool = False,
        popularity_power: float | None = None,
    ) -> None:
        super().__init__(
            num_users, num_items, embedding_dim, num_layers, popularity_power
        )
        channels = embedding_dim if weights else None
        self.conv = LRGCCFConv(channels, channels, num_layers, residual)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.embedding.weight, std=0.01)
        self.conv.reset_parameters()

    def readout(self, layers: list[Tensor]) -> Tensor:
        return torch.cat(layers, dim=1) if self.conv.residual else layers[-1]
