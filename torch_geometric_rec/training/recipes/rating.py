import dataclasses
from typing import Any, ClassVar

from torch import Tensor
from torch.nn.functional import mse_loss
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import SIDES, PreparedGraph
from torch_geometric_rec.loader import RatingBatch, RatingLoader
from torch_geometric_rec.nn import RatingModel
from torch_geometric_rec.nn.models.base import GraphModel, rating_levels_of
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

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        return {'rating_levels': rating_levels_of(graph)}

    def loader(self, graph: PreparedGraph) -> RatingLoader:
        return RatingLoader(graph, self.batch_size, self.drop_last)

    def loss(
        self, model: Any, graph: PreparedGraph, batch: RatingBatch
    ) -> Tensor:
        pairs = graph.edge_index[:, batch.position]
        return mse_loss(model(graph, pairs), batch.rating)

    def validate(
        self, model: Any, val: HeteroData
    ) -> tuple[float, dict[str, float]]:
        metrics = evaluate(model, val)
        return -metrics['rmse'], metrics
