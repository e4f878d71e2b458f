import dataclasses
from typing import ClassVar

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import LRGCCF

from .base import Recipe, Settings
from .ranking import RankingRecipe

_LARGE = dict(epochs=25, lr=0.03, batch_size=524_288)


@dataclasses.dataclass(frozen=True)
class LRGCCFRecipe(RankingRecipe):
    """BPR with five negatives per edge, penalising every hop."""

    model_class = LRGCCF
    datasets: ClassVar[Settings] = {
        'gowalla': _LARGE,
        'yelp2018': _LARGE,
        'amazon-book': _LARGE,
    }
    presets: ClassVar[dict[str, Settings]] = {
        'published': {
            None: dict(
                epochs=350,
                lr=0.005,
                schedule='constant',
                batch_size=1_048_576,
                sampling='edge',
                num_negatives=5,
                penalty=0.01,
            ),
            'amazon-book': dict(
                lr=0.001, batch_size=614_400, model_args={'num_layers': 4}
            ),
        },
    }

    epochs: int = 20
    schedule: str = 'cosine'
    sampling: str = 'edge'
    num_negatives: int = 5
    penalty: float = 0.004

    def general(self, graph: PreparedGraph) -> Recipe:
        return super().general(graph).replace(lr=0.02)
