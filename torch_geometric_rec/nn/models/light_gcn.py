import torch
from torch import Tensor

from torch_geometric_rec.nn.conv import LRGCCFConv

from .layered import LinearModel


class LightGCN(LinearModel):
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
        skip_input (bool, optional): Whether the mean leaves out :math:`l = 0`,
            as XSimGCL's does. (default: :obj:`False`)
        popularity_power (float, optional): See :class:`RankingModel`.
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 64,
        num_layers: int = 3,
        init: tuple[float, float] = (0.0, 0.1),
        skip_input: bool = False,
        popularity_power: float | None = None,
    ) -> None:
        super().__init__(
            num_users, num_items, embedding_dim, num_layers, popularity_power
        )
        self.init, self.skip_input = init, skip_input
        self.conv = LRGCCFConv(num_layers=num_layers, self_loops=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.embedding.weight, *self.init)

    def readout(self, layers: list[Tensor]) -> Tensor:
        if self.skip_input:
            layers = layers[1:] or layers
        if len(layers) == 1:
            return layers[0]
        total = layers[0] + layers[1]
        for x in layers[2:]:
            total.add_(x)
        return total.div_(len(layers))
