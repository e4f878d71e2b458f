import dataclasses
from typing import Any, ClassVar

from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.loader import RatingBatch
from torch_geometric_rec.nn import IGMC
from torch_geometric_rec.training.averaging import Averaging, CheckpointEnsemble

from .base import Recipe, Settings
from .rating import RatingRecipe, feature_widths

_WHOLE_SUBGRAPHS = dict(model_args={'max_nodes_per_hop': None})
_LATE = (0.625, 0.75, 0.875, 1.0)
_PUBLISHED = dict(
    epochs=40, lr=0.001, schedule='constant', ensemble_at=(0.25, 0.5, 0.75, 1.0)
)


@dataclasses.dataclass(frozen=True)
class IGMCRecipe(RatingRecipe):
    """Squared error plus ARR, ending in an ensemble of checkpoints.

    Args:
        arr (float): The weight of the adjacent rating regulariser.
        ensemble_at (tuple): The shares of ``epochs`` after which a checkpoint
            joins the ensemble.
        features (bool): Whether the model reads the side features.
    """

    model_class = IGMC
    max_val_pairs = 4000
    datasets: ClassVar[Settings] = {
        'ml-100k': dict(epochs=48),
        'ml-1m': dict(
            model_args={'max_nodes_per_hop': 100, 'edge_dropout': 0.0}
        ),
        'flixster': _WHOLE_SUBGRAPHS,
        'douban': _WHOLE_SUBGRAPHS,
        'yahoo-music': {**_WHOLE_SUBGRAPHS, **_PUBLISHED},
    }
    presets: ClassVar[dict[str, Settings]] = {
        'features': {None: dict(features=True)},
        'short': {None: dict(epochs=12)},
        'published': {
            None: _PUBLISHED,
            'ml-100k': dict(
                epochs=80, schedule='step', step_at=0.625, ensemble_at=_LATE
            ),
            'ml-1m': dict(schedule='step', ensemble_at=_LATE),
        },
    }

    epochs: int = 20
    lr: float = 0.002
    schedule: str = 'cosine'
    batch_size: int | None = 50
    eval_every: int = 5
    arr: float = 0.001
    ensemble_at: tuple[float, ...] = _LATE
    features: bool = False

    def general(self, graph: PreparedGraph) -> Recipe:
        # Its few weights need a number of steps, not of passes over the data.
        # One averaged model also serves four times as fast as the ensemble.
        return self.replace(
            epochs=15,
            max_steps=250,
            lr=0.004,
            eval_every=1,
            patience=4,
            ema_decay=0.995,
            model_args={
                'max_nodes_per_hop': 100,
                'edge_dropout': 0,
                'dropout': 0,
            },
        )

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        args = super().graph_args(graph)
        if self.features:
            args['side_in_channels'] = feature_widths(graph)
        return args

    def loss(
        self, model: IGMC, graph: PreparedGraph, batch: RatingBatch
    ) -> Tensor:
        error = super().loss(model, graph, batch)
        return error + self.arr * model.adjacent_rating_penalty()

    def averaging(self, model: IGMC) -> Averaging:
        if self.ema_decay is not None:
            return super().averaging(model)
        epochs = {round(share * self.epochs) for share in self.ensemble_at}
        return CheckpointEnsemble(model, epochs)
