from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn.inits import reset

from torch_geometric_rec.data.prepared import SIDES, Graph, PreparedGraph
from torch_geometric_rec.loader.enclosing_subgraph import (
    SubgraphExtractor,
    Subgraphs,
)
from torch_geometric_rec.nn.conv import IGMCConv
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_positive
from torch_geometric_rec.ops.dense import ROUND_ROWS
from torch_geometric_rec.ops.index import check_pairs
from torch_geometric_rec.ops.rows import tanh

from .base import RatingModel, rating_levels_of

# Pairs per pass, which bounds memory when nothing is kept for gradients.
_CHUNK_SIZE = 64


class SubgraphRegressor(torch.nn.Module):
    """IGMC's network: from labelled subgraphs to one number each."""

    def __init__(
        self,
        num_labels: int,
        channels: int,
        num_layers: int,
        side_channels: int,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.convs: Any = torch.nn.ModuleList(
            IGMCConv(channels if layer else num_labels, channels, **kwargs)
            for layer in range(check_positive(num_layers, 'num_layers'))
        )
        self.head = torch.nn.Sequential(
            torch.nn.Linear(2 * num_layers * channels + side_channels, 128),
            torch.nn.ReLU(),
            torch.nn.Dropout(dropout),
            torch.nn.Linear(128, 1),
        )

    def forward(
        self, x: Tensor, adjacency: Adjacency, ptr: Tensor, side: list[Tensor]
    ) -> Tensor:
        targets = torch.stack([ptr[:-1], ptr[:-1] + 1], dim=1).view(-1)
        outs = []
        for conv in self.convs:
            last = conv is self.convs[-1]
            x = tanh(conv(x, adjacency, targets=targets if last else None))
            outs.append(x if last else x.index_select(0, targets))
        pair = torch.cat(outs, dim=1).unflatten(0, (-1, 2)).flatten(1)
        return self.head(torch.cat([pair, *side], dim=1)).view(-1)


class IGMC(RatingModel):
    r"""The model from `"Inductive Matrix Completion Based on Graph Neural
    Networks" <https://arxiv.org/abs/1904.12058>`_: :class:`IGMCConv` layers on
    the subgraph around each pair.

    It has no weights per node, so it predicts on any graph. If that graph has
    ratings that the model lacks, its scale is stretched to the model's (from
    zero or the lowest negative rating, to the highest), rounded up to the
    model's levels, and the prediction is stretched back.

    Args:
        rating_levels (torch.Tensor or list): The possible ratings, ascending.
        hidden_channels (int, optional): The width of each layer.
            (default: :obj:`32`)
        num_layers (int, optional): The number of layers. (default: :obj:`4`)
        num_bases (int, optional): See :class:`IGMCConv`.
        aggr (str, optional): See :class:`IGMCConv`.
        dropout (float, optional): That of the last hidden layer.
            (default: :obj:`0.5`)
        side_in_channels ((int, int), optional): The widths of the user and the
            item features to use, with :obj:`None` to use none.
        edge_dropout (float, optional): The probability of dropping each
            directed edge in training. (default: :obj:`0.2`)
        max_nodes_per_hop (int, optional): The most users, and the most items,
            that a hop may add. (default: :obj:`200`)
        **kwargs (optional): :obj:`num_hops`, :obj:`sample_ratio` and
            :obj:`force_undirected`, as in
            :class:`~torch_geometric_rec.loader.EnclosingSubgraphLoader`.
    """

    ensemble: Tensor
    inductive = True

    def __init__(
        self,
        rating_levels: Tensor | Sequence[float],
        hidden_channels: int = 32,
        num_layers: int = 4,
        num_bases: int = 4,
        aggr: str = 'add',
        dropout: float = 0.5,
        side_in_channels: tuple[int | None, int | None] = (None, None),
        edge_dropout: float = 0.2,
        max_nodes_per_hop: int | None = 200,
        **kwargs: Any,
    ) -> None:
        super().__init__(rating_levels)
        self.side_in_channels = side_in_channels
        self.extractor = SubgraphExtractor(
            edge_dropout=edge_dropout,
            max_nodes_per_hop=max_nodes_per_hop,
            **kwargs,
        )
        self.net = SubgraphRegressor(
            2 * self.extractor.num_hops + 2,
            hidden_channels,
            num_layers,
            sum(width or 0 for width in side_in_channels),
            dropout,
            num_relations=self.num_relations(),
            num_bases=num_bases,
            aggr=aggr,
        )
        # Its length varies, so it is saved as extra state.
        self.register_buffer('ensemble', torch.empty(0), persistent=False)

    def reset_parameters(self) -> None:
        reset(self.net)
        self.set_ensemble([])

    def checkpoint(self) -> Tensor:
        r"""A copy of the weights, for :meth:`set_ensemble`."""
        return torch.cat([p.detach().flatten() for p in self.net.parameters()])

    def set_ensemble(self, checkpoints: Sequence[Tensor]) -> None:
        r"""Makes evaluation average the predictions of :obj:`checkpoints`,
        until a backward pass in training mode outdates them.
        """
        stacked = torch.stack([*checkpoints]) if len(checkpoints) else None
        self.set_extra_state(torch.empty(0) if stacked is None else stacked)

    def get_extra_state(self) -> Tensor:
        return self.ensemble

    def set_extra_state(self, state: Tensor) -> None:
        self.ensemble = state.to(self.ensemble, copy=True)

    def adjacent_rating_penalty(self) -> Tensor:
        r"""The paper's regulariser ARR, summed over the layers."""
        penalties = [conv.adjacent_rating_penalty() for conv in self.net.convs]
        return torch.stack(penalties).sum()

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Predicts the rating of each pair in :obj:`edge_label_index`."""
        check_pairs(edge_label_index, "'edge_label_index'")
        graph = self.prepare(data)
        level_map, stretch, shift = self._rescaling(graph)
        outs = [
            self._predict(
                graph,
                pairs,
                level_map,
                self.extractor(graph, pairs, self.training),
            )
            for pairs in edge_label_index.split(_CHUNK_SIZE, dim=1)
        ]
        out = torch.cat(outs) * stretch + shift
        if self.training and out.requires_grad and len(self.ensemble) > 0:
            out.register_hook(lambda _: self.set_ensemble([]))
        return out

    def item_contributions(
        self, data: Graph, user: int, item: int
    ) -> tuple[Tensor, Tensor]:
        r"""The other items in a pair's subgraph, and for each the gradient of
        the prediction with respect to a weight on all of its edges.
        """
        graph = self.prepare(data)
        level_map, stretch, _ = self._rescaling(graph)
        pair = torch.tensor([[user], [item]], device=graph.device)
        batch = self.extractor(graph, pair, training=False)
        with torch.enable_grad():
            weight = torch.ones_like(batch.x[:, 0], requires_grad=True)
            edge_weight = weight[batch.edge_index].prod(dim=0)
            out = self._predict(graph, pair, level_map, batch, edge_weight)
            (gradient,) = torch.autograd.grad(out.sum() * stretch, weight)
        other = batch.node >= graph.num_users
        other[:2] = False
        return batch.node[other].long() - graph.num_users, gradient[other]

    def _rescaling(
        self, graph: PreparedGraph
    ) -> tuple[Tensor | None, float, float]:
        own, levels = self.rating_levels.float(), rating_levels_of(graph)
        if torch.equal(own, levels):
            return None, 1.0, 0.0
        level_map = self.level_map(graph)
        if level_map is not None:
            return level_map, 1.0, 0.0
        own_low, low = (min(0.0, float(side[0])) for side in (own, levels))
        stretch = (float(levels[-1]) - low) / (float(own[-1]) - own_low or 1)
        shift = low - own_low * stretch
        # The margin keeps rounding errors from lifting a rating by a level.
        bounds = own * stretch + shift + 1e-5 * stretch
        level_map = torch.searchsorted(bounds, levels).clamp(max=len(own) - 1)
        return level_map, stretch, shift

    def _predict(
        self,
        graph: PreparedGraph,
        pairs: Tensor,
        level_map: Tensor | None,
        batch: Subgraphs,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        types = batch.rating_type
        types = types if level_map is None else level_map[types]
        # Isolated nodes round the size up, so that dense kernels are reused.
        padding = (0, 0, 0, -len(batch.x) % ROUND_ROWS)
        x = torch.nn.functional.pad(batch.x, padding).to(
            self.rating_levels.dtype
        )
        adjacency = Adjacency(
            batch.edge_index, (len(x), len(x)), types, edge_weight
        )
        args = (x, adjacency, batch.ptr, self._side_features(graph, pairs))
        if self.training or len(self.ensemble) == 0:
            return self.net(*args)
        outs = [
            torch.func.functional_call(self.net, self._weights(member), args)
            for member in self.ensemble
        ]
        return torch.stack(outs).mean(dim=0)

    def _weights(self, checkpoint: Tensor) -> dict[str, Tensor]:
        params = dict(self.net.named_parameters())
        parts = checkpoint.split([param.numel() for param in params.values()])
        return {k: v.view_as(params[k]) for k, v in zip(params, parts)}

    def _side_features(
        self, graph: PreparedGraph, pairs: Tensor
    ) -> list[Tensor]:
        out = []
        for side, index, width in zip(SIDES, pairs, self.side_in_channels):
            if width:
                x = graph.features(side)
                if x is None or x.size(1) != width:
                    raise ValueError(
                        f"The model needs {width} features in data['{side}'].x"
                    )
                out.append(x[index].to(self.rating_levels.dtype))
        return out
