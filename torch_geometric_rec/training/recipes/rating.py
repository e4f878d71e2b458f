import dataclasses
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import mse_loss
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import SIDES, PreparedGraph
from torch_geometric_rec.loader import RatingBatch, RatingLoader
from torch_geometric_rec.nn import RatingModel
from torch_geometric_rec.nn.models.base import GraphModel, rating_levels_of
from torch_geometric_rec.ops.matrix import working_dtype
from torch_geometric_rec.training.distributed import World, deal
from torch_geometric_rec.training.evaluation import evaluate

from .base import Recipe


def feature_widths(graph: PreparedGraph) -> tuple[int | None, ...]:
    features = [graph.features(side) for side in SIDES]
    if all(x is None for x in features):
        raise ValueError("The graph has no user or item features in 'x'")
    return tuple(None if x is None else x.size(1) for x in features)


@dataclasses.dataclass(frozen=True)
class RatingRecipe(Recipe):
    r"""Trains any :class:`~torch_geometric_rec.nn.RatingModel` on the squared
    error.

    Args:
        batch_size (int, optional): The pairs per step, or :obj:`None` for all.
        drop_last (bool): Whether to drop an epoch's last, smaller batch.
    """

    model_class: ClassVar[type[GraphModel]] = RatingModel

    batch_size: int | None = 1024
    drop_last: bool = False

    def general(self, graph: PreparedGraph) -> Recipe:
        batch_size = max(1024, graph.pairs.num_edges // 256)
        return (
            super().general(graph).replace(batch_size=batch_size, eval_every=1)
        )

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        return {'rating_levels': rating_levels_of(graph)}

    def loader(self, graph: PreparedGraph) -> RatingLoader:
        batch_size = self.batch_size
        if batch_size is None and self.num_neighbors is not None:
            batch_size = RatingRecipe.batch_size
        return RatingLoader(graph, batch_size, self.drop_last)

    def loss(
        self, model: Any, graph: PreparedGraph, batch: RatingBatch
    ) -> Tensor:
        pairs = graph.edge_index[:, batch.position]
        out = model(graph, pairs)
        # In torch 2.11, its gradient refuses two dtypes.
        return mse_loss(out, batch.rating.to(working_dtype(out.dtype)))

    def shard(
        self, graph: PreparedGraph, batch: RatingBatch, world: World
    ) -> tuple[RatingBatch, float]:
        position = batch.position
        if isinstance(position, slice):
            position = torch.arange(len(batch.rating), device=graph.device)
        pairs = graph.edge_index[:, position]
        # The work for a pair grows with the edges around it.
        user, item = graph.pairs.degree()
        cost = user[pairs[0]] * item[pairs[1]]
        share, weight = deal(cost.argsort(stable=True, descending=True), world)
        part = (pairs[:, share], batch.rating[share], position[share])
        return RatingBatch(*part), weight

    def validate(
        self, model: Any, val: HeteroData
    ) -> tuple[float, dict[str, float]]:
        metrics = evaluate(model, val)
        return -metrics['rmse'], metrics
