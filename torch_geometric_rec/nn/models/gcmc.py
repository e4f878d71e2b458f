from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.nn.inits import reset
from torch_geometric.nn.resolver import activation_resolver

from torch_geometric_rec.data.prepared import (
    SIDES,
    Graph,
    Neighborhood,
    PreparedGraph,
)
from torch_geometric_rec.nn.conv import GCMCConv
from torch_geometric_rec.nn.decoder import BilinearDecoder
from torch_geometric_rec.ops import Adjacency, dropout
from torch_geometric_rec.ops.checks import check_choice
from torch_geometric_rec.ops.dense import matmul
from torch_geometric_rec.ops.index import check_pairs
from torch_geometric_rec.ops.rows import take_rows

from .base import RatingModel
from .selection import Selection, split_sides
from .side_encoder import SideEncoder


class GCMC(RatingModel):
    r"""The model from `"Graph Convolutional Matrix Completion"
    <https://arxiv.org/abs/1706.02263>`_: a :class:`GCMCConv` on node ids, a
    dense layer and a :class:`BilinearDecoder`. It predicts the expected
    rating.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        rating_levels (torch.Tensor or list): The possible ratings, ascending.
        hidden_channels (int, optional): The width of the convolution. To
            stack, it is rounded down to a multiple of the number of levels.
            (default: :obj:`500`)
        out_channels (int, optional): Size of each embedding.
            (default: :obj:`75`)
        accum (str, optional): See :class:`GCMCConv`.
        normalization (str, optional): See :class:`GCMCConv`.
        ordinal (bool, optional): See :class:`GCMCConv`.
        dropout (float, optional): The rate of both node and hidden dropout.
            (default: :obj:`0.7`)
        num_bases (int, optional): Those of the decoder. (default: :obj:`2`)
        act (str or callable, optional): An activation after the dense layer,
            which the paper's equations have and its experiments do not.
        side (str, optional): The side information to use: :obj:`"features"`
            reads :obj:`x`, and :obj:`"graphs"` reads each node's row of its
            :obj:`"similar_to"` graph. Users or items that have none get
            one-hot ids.
        side_in_channels ((int, int), optional): The widths of the user and the
            item features, with :obj:`None` for a side that has none.
        side_channels (int, optional): The width of the side layer.
            (default: :obj:`10`)
        side_bias_inside (bool, optional): Whether its bias comes before the
            ReLU, as in the paper, or after it, as in the code.
            (default: :obj:`False`)
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        rating_levels: Tensor | Sequence[float],
        hidden_channels: int = 500,
        out_channels: int = 75,
        accum: str = 'stack',
        normalization: str = 'left',
        ordinal: bool | None = None,
        dropout: float = 0.7,
        num_bases: int = 2,
        act: str | Callable | None = None,
        side: str | None = None,
        side_in_channels: tuple[int | None, int | None] = (None, None),
        side_channels: int = 10,
        side_bias_inside: bool = False,
    ) -> None:
        super().__init__(rating_levels)
        self.size = (num_users, num_items)
        self.dropout = dropout
        self.side = check_choice(side, (None, 'features', 'graphs'), 'side')
        if side == 'features' and not any(side_in_channels):
            raise ValueError(
                "side='features' needs the widths of 'x' in 'side_in_channels'"
            )
        num_relations = self.num_relations()
        if accum == 'stack':
            per_level = max(1, hidden_channels // num_relations)
            hidden_channels = per_level * num_relations
        self.conv = GCMCConv(
            num_users + num_items,
            hidden_channels,
            num_relations,
            accum,
            normalization,
            ordinal,
            dropout,
        )
        widths = [w or n for w, n in zip(side_in_channels, self.size)]
        self.side_encoders: Any = torch.nn.ModuleList(
            SideEncoder(
                name, side, width, side_channels, sum(widths), side_bias_inside
            )
            for name, width in zip(SIDES, widths)
            if side is not None
        )
        # Users and items share the dense layer, unless there is side data.
        width = hidden_channels + (side_channels if side else 0)
        self.lins: Any = torch.nn.ModuleList(
            Linear(width, out_channels, False, weight_initializer='glorot')
            for _ in range(2 if side else 1)
        )
        self.act = (
            torch.nn.Identity() if act is None else activation_resolver(act)
        )
        self.decoder = BilinearDecoder(out_channels, num_relations, num_bases)

    def reset_parameters(self) -> None:
        for part in self.children():
            reset(part)

    def get_embedding(self, data: Graph) -> tuple[Tensor, Tensor]:
        r"""The embeddings of all users, and those of all items."""
        graph = self.prepare(data)
        return self._embed(graph, None, graph.num_users)

    def logits(
        self, data: Graph, edge_label_index: Tensor | Adjacency
    ) -> Tensor:
        r"""A logit per pair and level, :obj:`[num_pairs, num_levels]`."""
        if isinstance(edge_label_index, Adjacency):
            return self.decoder(*self.get_embedding(data), edge_label_index)
        check_pairs(edge_label_index, "'edge_label_index'")
        graph = self.prepare(data)
        batch = Selection.of(graph, edge_label_index[0], edge_label_index[1])
        user, item = self._embed(graph, batch.nodes, batch.num_users)
        if batch.nodes is not None:
            edge_label_index = torch.stack([batch.user, batch.item])
        return self.decoder(user, item, edge_label_index)

    def predict_proba(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""The probability of each level, :obj:`[num_pairs, num_levels]`."""
        return self.logits(data, edge_label_index).T.softmax(dim=0).T

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Predicts the rating of each pair in :obj:`edge_label_index`."""
        return self.expected_rating(self.logits(data, edge_label_index))

    def expected_rating(self, logits: Tensor) -> Tensor:
        r"""The prediction for each row of :obj:`logits`."""
        proba = logits.T.softmax(dim=0)
        return self.rating_levels.to(proba.dtype) @ proba

    def rating_types(self, graph: PreparedGraph) -> Tensor:
        r"""The model's level for each training pair of the graph."""
        return graph.memo(
            ('rating_types', *self.rating_levels.tolist()),
            lambda: self._checked_level_map(graph)[graph.rating_type],
        )

    def fold_in(
        self,
        graph: PreparedGraph,
        history: Neighborhood,
        side: str,
        nodes: Tensor | None = None,
    ) -> Tensor:
        r"""Embeds users or items from the edges in :obj:`history`. :obj:`nodes`
        gives them the side information of known nodes; otherwise they have
        none.
        """
        x = (history.node_id, None)
        adjacency = self._with_own_levels(graph, history.adjacency)
        h = self.conv(x, adjacency, degree=history.degree).relu()
        position = SIDES.index(side)
        if self.side is not None:
            if nodes is None:
                extra = self.side_encoders[position].blank().expand(len(h), -1)
            else:
                extra = self._side_information(graph)[nodes]
            h = torch.cat([h, extra], dim=1)
        return self._dense(h, position)

    def _embed(
        self, graph: PreparedGraph, nodes: Tensor | None, num_users: int
    ) -> tuple[Tensor, Tensor]:
        if nodes is None and graph.chunk_size is not None:
            every = torch.arange(graph.num_nodes, device=graph.device)
            outs = [
                self._embed(graph.whole, part, int((part < num_users).sum()))
                for part in every.split(graph.chunk_size)
            ]
            user, item = (torch.cat(side) for side in zip(*outs))
            return user, item
        part = graph.neighborhood(nodes, 1, self.training)
        adjacency = self._with_own_levels(graph, part.adjacency)
        h = self.conv(
            part.node_id, adjacency, degree=part.degree, targets=part.targets
        ).relu()
        if self.side is not None:
            side = take_rows(self._side_information(graph), nodes)
            h = torch.cat([h, side], dim=1)
        h, whole = dropout(h, self.dropout, self.training), nodes is None
        if len(self.lins) == 1:
            return split_sides(self._dense(h, 0, whole), num_users)
        user, item = split_sides(h, num_users)
        return self._dense(user, 0, whole), self._dense(item, 1, whole)

    def _dense(self, h: Tensor, position: int, repeats: bool = False) -> Tensor:
        return self.act(
            matmul(
                h, self.lins[position % len(self.lins)].weight.T, None, repeats
            )
        )

    def _side_information(self, graph: PreparedGraph) -> Tensor:
        if self.side == 'graphs' and all(
            graph.side_graph(side) is None for side in SIDES
        ):
            raise ValueError(
                "side='graphs' needs 'similar_to' edges. Load the dataset with "
                'side_graphs=True'
            )
        return torch.cat([encode(graph) for encode in self.side_encoders])

    def _with_own_levels(
        self, graph: PreparedGraph, adjacency: Adjacency
    ) -> Adjacency:
        level_map = self._checked_level_map(graph)
        if len(level_map) == len(self.rating_levels):
            return adjacency
        types = adjacency.edge_type
        return adjacency.memo(
            ('levels', *level_map.tolist()),
            lambda: Adjacency.of(adjacency, edge_type=level_map[types]),
        )

    def _checked_level_map(self, graph: PreparedGraph) -> Tensor:
        level_map = self.level_map(graph)
        if level_map is None:
            raise ValueError(
                f'The graph has ratings outside the levels that the model was '
                f'built for, {self.rating_levels.tolist()}'
            )
        return level_map
