import dataclasses
from typing import ClassVar

from torch_geometric_rec.nn import BiasBaseline, LightGCN, Popularity

from .base import Settings
from .ranking import RankingRecipe
from .rating import RatingRecipe


@dataclasses.dataclass(frozen=True)
class LightGCNRecipe(RankingRecipe):
    """A sampled softmax in large batches, or the published BPR schedule."""

    model_class = LightGCN
    datasets: ClassVar[Settings] = {
        'gowalla': dict(epochs=10, batch_size=16_384, temperature=0.1),
        'yelp2018': dict(epochs=5, batch_size=16_384, temperature=0.15),
    }
    presets: ClassVar[dict[str, Settings]] = {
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


@dataclasses.dataclass(frozen=True)
class PopularityRecipe(RankingRecipe):
    model_class = Popularity

    epochs: int = 0


@dataclasses.dataclass(frozen=True)
class BiasBaselineRecipe(RatingRecipe):
    model_class = BiasBaseline

    epochs: int = 0
