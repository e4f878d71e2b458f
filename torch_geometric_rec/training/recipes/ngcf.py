import dataclasses
from typing import ClassVar

from torch_geometric_rec.nn import NGCF

from .base import Settings
from .baselines import LightGCNRecipe
from .ranking import RankingRecipe


@dataclasses.dataclass(frozen=True)
class NGCFRecipe(RankingRecipe):
    """BPR in large batches, from LightGCN's embeddings."""

    model_class = NGCF
    presets: ClassVar[dict[str, Settings]] = {
        'published': {
            None: dict(
                warm_start=None,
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
    penalty: float = 1e-5 / 2
