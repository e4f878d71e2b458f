import dataclasses
from typing import Any, ClassVar

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import NGCF

from .base import Recipe, Settings
from .baselines import LightGCNRecipe
from .ranking import RankingRecipe
from .softmax import general_softmax


def _like_lightgcn(dataset: str) -> dict[str, Any]:
    first = LightGCNRecipe().replace(**LightGCNRecipe.datasets[dataset])
    return {'warm_start': first, 'temperature': first.temperature}


@dataclasses.dataclass(frozen=True)
class NGCFRecipe(RankingRecipe):
    """A short run of the sampled softmax, from LightGCN's embeddings."""

    model_class = NGCF
    datasets: ClassVar[Settings] = {
        'gowalla': dict(epochs=3, **_like_lightgcn('gowalla')),
        'yelp2018': dict(epochs=1, **_like_lightgcn('yelp2018')),
    }
    presets: ClassVar[dict[str, Settings]] = {
        'scratch': {
            None: dict(
                warm_start=None,
                objective='bpr',
                epochs=15,
                lr=0.01,
                num_negatives=3,
                penalty=0.002,
            ),
            'gowalla': dict(
                epochs=22, lr=0.03, num_negatives=40, batch_size=1_048_576
            ),
        },
        'published': {
            None: dict(
                warm_start=None,
                objective='bpr',
                epochs=400,
                lr=1e-4,
                schedule='constant',
                batch_size=1024,
                sampling='distinct_user',
                penalty=1e-5 / 2,
                eval_every=10,
                patience=5,
            ),
            'amazon-book': dict(lr=5e-4, epochs=200),
        },
    }

    warm_start: RankingRecipe | None = LightGCNRecipe()
    objective: str = 'softmax'
    epochs: int = 5
    lr: float = 0.002
    schedule: str = 'cosine'
    penalty: float = 0.0
    eval_every: int = 1

    def general(self, graph: PreparedGraph) -> Recipe:
        first = LightGCNRecipe().general(graph)
        return general_softmax(
            self, graph, warm_start=first, epochs=6, lr=0.005
        )
