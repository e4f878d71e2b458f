import dataclasses
from typing import Any, ClassVar

from torch import Tensor
from torch.nn.functional import cross_entropy

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.loader import RatingBatch
from torch_geometric_rec.nn import GCMC

from .base import Recipe, Settings
from .rating import RatingRecipe, feature_widths

_SIDE_GRAPHS = {'side': 'graphs', 'side_channels': 64}
_MAX_WEIGHTS = 2**25


@dataclasses.dataclass(frozen=True)
class GCMCRecipe(RatingRecipe):
    """Cross-entropy over the levels in full batches, with averaged weights."""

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
    }

    epochs: int = 500
    eval_every: int = 50
    ema_decay: float | None = 0.995
    batch_size: int | None = None
    drop_last: bool = True

    def general(self, graph: PreparedGraph) -> Recipe:
        # Every node has a row of weights, so many nodes get narrower ones.
        width = min(max(_MAX_WEIGHTS // graph.num_nodes, 50), 500)
        return self.replace(
            epochs=2000,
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
        target = model.rating_types(graph)[batch.position]
        # As one sample of many positions, which suits the decoder's layout.
        return cross_entropy(logits.T.unsqueeze(0), target.unsqueeze(0))
