from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.nn.conv import LRGCCFConv
from torch_geometric_rec.nn.conv.inputs import Features

from .layered import LayeredModel


class LightGCN(LayeredModel):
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
        super().__init__(num_users, num_items, embedding_dim, num_layers)
        self.init = init
        self.conv = LRGCCFConv(self_loops=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.embedding.weight, *self.init)

    def layer(
        self, index: int, x: Features, *args: Any, **kwargs: Any
    ) -> Tensor:
        return self.conv(x, *args, **kwargs)

    def readout(self, layers: list[Tensor]) -> Tensor:
        if len(layers) == 1:
            return layers[0]
        total = layers[0] + layers[1]
        for x in layers[2:]:
            total.add_(x)
        return total.div_(len(layers))
