from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn.inits import glorot, reset

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn.conv import NGCFConv
from torch_geometric_rec.ops import Adjacency, dropout
from torch_geometric_rec.ops.checks import check_count, check_rate
from torch_geometric_rec.ops.dense import take_rows, unit_rows

from .base import RankingModel
from .selection import split_sides


class NGCF(RankingModel):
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
        **kwargs: Any,
    ) -> None:
        super().__init__(num_users, num_items)
        self.node_dropout = check_rate(node_dropout, 'node_dropout')
        self.edge_dropout = check_rate(edge_dropout, 'edge_dropout')
        self.normalize = normalize
        self.embedding = torch.nn.Embedding(
            num_users + num_items, embedding_dim
        )
        self.convs = torch.nn.ModuleList(
            NGCFConv(embedding_dim, embedding_dim, dropout=dropout, **kwargs)
            for _ in range(check_count(num_layers, 'num_layers'))
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for table in split_sides(
            self.embedding.weight.detach(), self.num_users
        ):
            glorot(table)
        reset(self.convs)

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        x = self.embedding.weight
        outs = [take_rows(x, nodes)]
        masks = self._dropout_masks(graph.adjacency)
        for conv in self.convs:
            last = conv is self.convs[-1]
            x = conv(
                x, graph.adjacency, targets=nodes if last else None, **masks
            )
            out = x if last else take_rows(x, nodes)
            outs.append(unit_rows(out) if self.normalize else out)
        return torch.cat(outs, dim=1)

    def _dropout_masks(self, adjacency: Adjacency) -> dict[str, Any]:
        """Layer arguments that drop the same entries in every layer."""
        if not self.training or self.node_dropout == self.edge_dropout == 0:
            return {}
        ones = self.embedding.weight.new_ones(adjacency.size[0])
        sends = dropout(ones, self.node_dropout)
        edge_weight = sends.index_select(0, adjacency.src)
        return {
            'edge_weight': dropout(edge_weight, self.edge_dropout),
            'loop_weight': dropout(sends, self.edge_dropout),
            'degree': adjacency.degree(),
        }
