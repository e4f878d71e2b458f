import dataclasses
from typing import Any, ClassVar

from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.loader import RatingBatch
from torch_geometric_rec.nn import GCMC, rating_loss

from .base import Recipe, Settings
from .rating import RatingRecipe, feature_widths

_SIDE_GRAPHS = {'side': 'graphs', 'side_channels': 64}
_REGULARISED = {'arr': 7.0, 'error_weight': 1.25}
_MAX_WEIGHTS = 2**25


@dataclasses.dataclass(frozen=True)
class GCMCRecipe(RatingRecipe):
    """Cross-entropy over the levels in full batches, with averaged weights.

    Args:
        arr (float): The weight of the adjacent rating regulariser against the
            loss summed over all ratings.
        error_weight (float): That of the prediction's squared error, as a
            share of the ratings' variance.
    """

    model_class = GCMC
    datasets: ClassVar[Settings] = {
        'ml-100k': dict(epochs=1400),
        'ml-1m': dict(
            epochs=3500,
            model_args={'accum': 'sum', 'normalization': 'symmetric'},
        ),
        'ml-10m': dict(
            epochs=20,
            eval_every=1,
            batch_size=10_000,
            model_args={
                'normalization': 'symmetric',
                'dropout': 0.3,
                'num_bases': 4,
            },
        ),
        'flixster': dict(epochs=100, model_args=_SIDE_GRAPHS),
        'douban': dict(epochs=175, model_args=_SIDE_GRAPHS),
        'yahoo-music': dict(epochs=375, model_args=_SIDE_GRAPHS),
    }
    presets: ClassVar[dict[str, Settings]] = {
        'features': {None: dict(model_args={'side': 'features'})},
        'best': {
            None: dict(_REGULARISED, epochs=1500),
            'ml-100k': dict(epochs=3000, model_args={'side': 'features'}),
            'flixster': dict(epochs=300, eval_every=10, patience=8),
            'douban': dict(epochs=600, eval_every=25, patience=6),
        },
    }

    epochs: int = 500
    eval_every: int = 50
    ema_decay: float | None = 0.995
    batch_size: int | None = None
    drop_last: bool = True
    arr: float = 0.0
    error_weight: float = 0.0

    def general(self, graph: PreparedGraph) -> Recipe:
        # Every node has a row of weights, so many nodes get narrower ones.
        width = min(max(_MAX_WEIGHTS // graph.num_nodes, 50), 500)
        return self.replace(
            **_REGULARISED,
            epochs=1000,
            eval_every=25,
            patience=6,
            model_args={'hidden_channels': width},
        )

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        args = {**Recipe.graph_args(self, graph), **super().graph_args(graph)}
        if self.model_args.get('side') == 'features':
            args['side_in_channels'] = feature_widths(graph)
        return args

    def loss(
        self, model: GCMC, graph: PreparedGraph, batch: RatingBatch
    ) -> Tensor:
        logits = model.logits(graph, batch.pairs)
        loss = rating_loss(logits, model.rating_types(graph)[batch.position])
        if self.error_weight > 0:
            error = (model.expected_rating(logits) - batch.rating).square()
            variance = graph.memo('variance', lambda: _variance(graph.rating))
            loss = loss + self.error_weight / variance * error.mean()
        if self.arr > 0:
            penalty = model.conv.adjacent_rating_penalty()
            loss = loss + self.arr / graph.pairs.num_edges * penalty
        return loss


def _variance(rating: Any) -> float:
    return float(rating.var(correction=0)) or 1.0
