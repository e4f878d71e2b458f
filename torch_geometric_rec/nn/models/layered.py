from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Neighborhood, PreparedGraph
from torch_geometric_rec.nn.conv import LRGCCFConv
from torch_geometric_rec.nn.conv.inputs import Features
from torch_geometric_rec.ops.checks import check_count
from torch_geometric_rec.ops.rows import take_rows

from .base import RankingModel


class LayeredModel(RankingModel):
    r"""A ranking model that passes a table of embeddings through layers. A
    subclass writes :meth:`layer` and :meth:`readout`. It can then train on a
    :class:`~torch_geometric_rec.loader.SampledGraph`, embed new nodes by its
    own propagation, and explain its scores.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int): The width of :obj:`self.embedding`.
        num_layers (int): The number of layers.
        popularity_power (float, optional): See :class:`RankingModel`.
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int,
        num_layers: int,
        popularity_power: float | None = None,
    ) -> None:
        super().__init__(num_users, num_items, popularity_power)
        self.num_layers = check_count(num_layers, 'num_layers')
        self.embedding = torch.nn.Embedding(
            num_users + num_items, embedding_dim
        )

    def layer(
        self, index: int, x: Features, *args: Any, **kwargs: Any
    ) -> Tensor:
        r"""Applies layer :obj:`index`. The other arguments are those of this
        package's layers: the graph, :obj:`degree` and :obj:`targets`.
        """
        raise NotImplementedError

    def readout(self, layers: list[Tensor]) -> Tensor:
        r"""Joins some nodes' rows of the table and of each layer's output."""
        raise NotImplementedError

    def layer_arguments(self, part: Neighborhood) -> dict[str, Any]:
        r"""The keywords that all layers of one pass share."""
        return {'degree': part.degree}

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        if self.num_layers == 0:
            return self.readout([take_rows(self.embedding.weight, nodes)])
        if nodes is None and graph.chunk_size is not None:
            return self.readout(self.layer_outputs(graph))
        part = graph.neighborhood(nodes, self.num_layers, self.training)
        x = take_rows(self.embedding.weight, part.node_id)
        return self.readout(self.target_rows(x, part))

    def target_rows(self, x: Tensor, part: Neighborhood) -> list[Tensor]:
        r"""The targets' rows of :obj:`x` and of each layer's output."""
        shared, outs = self.layer_arguments(part), []
        for index in range(self.num_layers):
            outs.append(take_rows(x, part.targets))
            # The last layer needs only the rows that are read.
            rows = part.targets if index == self.num_layers - 1 else None
            x = self.layer(index, x, part.adjacency, targets=rows, **shared)
        return [*outs, x]

    def layer_outputs(self, graph: PreparedGraph) -> list[Tensor]:
        r"""The table and each layer's exact output, one layer at a time and
        :obj:`graph.chunk_size` nodes at a time.
        """
        chunks: Any = [None]
        if graph.chunk_size is not None:
            nodes = torch.arange(graph.num_nodes, device=graph.device)
            chunks = nodes.split(graph.chunk_size)
        outs: list[Tensor] = [self.embedding.weight]
        for index in range(self.num_layers):
            parts = [
                self.layer(index, outs[-1], graph.adjacency, targets=rows)
                for rows in chunks
            ]
            outs.append(parts[0] if len(parts) == 1 else torch.cat(parts))
        return outs

    def fold_in(
        self,
        layers: list[Tensor],
        history: Neighborhood,
        start: Tensor | None = None,
    ) -> Tensor:
        r"""Embeds nodes that only receive, along the edges of :obj:`history`,
        from nodes with the given :meth:`layer_outputs`. :obj:`start` stands
        for their rows of the table, and is zero by default.
        """
        table = self.embedding.weight
        shape = (history.adjacency.size[1], table.size(1))
        outs = [table.new_zeros(shape) if start is None else start]
        for index in range(self.num_layers):
            x = (take_rows(layers[index], history.node_id), outs[-1])
            outs.append(
                self.layer(index, x, history.adjacency, degree=history.degree)
            )
        return self.readout(outs)


class LinearModel(LayeredModel):
    """A model whose layers are the hops of one ``LRGCCFConv``."""

    conv: LRGCCFConv

    def layer(
        self, index: int, x: Features, *args: Any, **kwargs: Any
    ) -> Tensor:
        kwargs.update(keep=False, only=index)
        return self.conv.hops(x, *args, **kwargs)[0]

    def target_rows(self, x: Tensor, part: Neighborhood) -> list[Tensor]:
        if type(self).layer is not LinearModel.layer:
            return super().target_rows(x, part)
        shared = self.layer_arguments(part)
        return self.conv.hops(x, part.adjacency, targets=part.targets, **shared)
