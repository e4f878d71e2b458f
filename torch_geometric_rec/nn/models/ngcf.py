from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn.inits import glorot, reset

from torch_geometric_rec.data.prepared import Neighborhood
from torch_geometric_rec.nn.conv import NGCFConv
from torch_geometric_rec.nn.conv.inputs import Features
from torch_geometric_rec.ops import dropout
from torch_geometric_rec.ops.checks import check_rate
from torch_geometric_rec.ops.rows import unit_rows

from .layered import LayeredModel
from .selection import split_sides


class NGCF(LayeredModel):
    r"""The model from `"Neural Graph Collaborative Filtering"
    <https://arxiv.org/abs/1905.08108>`_: free embeddings, concatenated with
    the output of each :class:`NGCFConv`.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int, optional): Size of each layer's embedding.
            (default: :obj:`64`)
        num_layers (int, optional): The number of layers. (default: :obj:`3`)
        dropout (float, optional): Message dropout. (default: :obj:`0.1`)
        node_dropout (float, optional): The probability that a node sends
            nothing in a step: the paper's node dropout. (default: :obj:`0.0`)
        edge_dropout (float, optional): The probability of dropping each entry
            of the normalised adjacency: the code's node dropout.
            (default: :obj:`0.0`)
        normalize (bool, optional): Whether each layer's output is scaled to
            unit length before it is concatenated, as in the code.
            (default: :obj:`True`)
        popularity_power (float, optional): See :class:`RankingModel`.
        **kwargs (optional): Arguments of :class:`NGCFConv`, such as
            :obj:`variant="paper"`.
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 64,
        num_layers: int = 3,
        dropout: float = 0.1,
        node_dropout: float = 0.0,
        edge_dropout: float = 0.0,
        normalize: bool = True,
        popularity_power: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            num_users, num_items, embedding_dim, num_layers, popularity_power
        )
        self.node_dropout = check_rate(node_dropout, 'node_dropout')
        self.edge_dropout = check_rate(edge_dropout, 'edge_dropout')
        self.normalize = normalize
        self.convs = torch.nn.ModuleList(
            NGCFConv(embedding_dim, embedding_dim, dropout=dropout, **kwargs)
            for _ in range(num_layers)
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for table in split_sides(
            self.embedding.weight.detach(), self.num_users
        ):
            glorot(table)
        reset(self.convs)

    def layer(
        self, index: int, x: Features, *args: Any, **kwargs: Any
    ) -> Tensor:
        return self.convs[index](x, *args, **kwargs)

    def readout(self, layers: list[Tensor]) -> Tensor:
        if self.normalize:
            layers = [layers[0], *map(unit_rows, layers[1:])]
        return torch.cat(layers, dim=1)

    def layer_arguments(self, part: Neighborhood) -> dict[str, Any]:
        if not self.training or self.node_dropout == self.edge_dropout == 0:
            return super().layer_arguments(part)
        # The same entries are dropped in every layer.
        ones = self.embedding.weight.new_ones(part.adjacency.size[0])
        sends = dropout(ones, self.node_dropout)
        edge_weight = sends.index_select(0, part.adjacency.src)
        return {
            'edge_weight': dropout(edge_weight, self.edge_dropout),
            'loop_weight': dropout(sends, self.edge_dropout),
            'degree': part.degree or part.adjacency.degree(),
        }
