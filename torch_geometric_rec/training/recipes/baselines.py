import dataclasses
from typing import ClassVar

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import BiasBaseline, LightGCN, Popularity

from .base import Recipe, Settings
from .ranking import RankingRecipe
from .rating import RatingRecipe
from .softmax import SOFTMAX, general_softmax, general_width


@dataclasses.dataclass(frozen=True)
class LightGCNRecipe(RankingRecipe):
    """A sampled softmax in large batches, or the published BPR schedule."""

    model_class = LightGCN
    datasets: ClassVar[Settings] = {
        'gowalla': dict(epochs=10, batch_size=16_384, temperature=0.1),
        'yelp2018': dict(epochs=5, batch_size=16_384, temperature=0.15),
    }
    presets: ClassVar[dict[str, Settings]] = {
        'best': {
            None: {
                **SOFTMAX,
                'model_args': {**SOFTMAX['model_args'], 'skip_input': True},
            },
            'gowalla': dict(
                epochs=16,
                batch_size=65_536,
                sampling='user',
                num_shared_negatives=384,
                temperature=0.1,
                model_args={'embedding_dim': 256},
            ),
            'yelp2018': dict(
                epochs=20,
                batch_size=65_536,
                temperature=0.16,
                model_args={'embedding_dim': 128, 'num_layers': 2},
            ),
        },
        'published': {
            None: dict(
                objective='bpr',
                epochs=1000,
                lr=0.001,
                schedule='constant',
                batch_size=2048,
                penalty=1e-4 / 2,
            )
        },
    }

    objective: str = 'softmax'
    epochs: int = 15
    lr: float = 0.03
    schedule: str = 'cosine'
    penalty: float = 0.0
    penalize: str = 'input'

    def general(self, graph: PreparedGraph) -> Recipe:
        args = {'embedding_dim': general_width(graph), 'skip_input': True}
        return general_softmax(self, graph, model_args=args)


@dataclasses.dataclass(frozen=True)
class PopularityRecipe(RankingRecipe):
    model_class = Popularity

    epochs: int = 0


@dataclasses.dataclass(frozen=True)
class BiasBaselineRecipe(RatingRecipe):
    model_class = BiasBaseline

    epochs: int = 0
