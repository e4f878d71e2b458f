"""The training that suits all of the package's embedding models best."""

import dataclasses
from typing import Any

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import SpectralEmbedding

from .base import Recipe
from .ranking import RankingRecipe

_MAX_WIDE_NODES = 200_000
_MIN_SPARSE_ITEMS = 5_000


@dataclasses.dataclass(frozen=True)
class SpectralRecipe(RankingRecipe):
    model_class = SpectralEmbedding

    epochs: int = 0


#: A sampled softmax with a popularity prior, from a spectral start.
SOFTMAX: dict[str, Any] = dict(
    objective='softmax',
    sampling='sqrt',
    num_negatives=1,
    num_shared_negatives=256,
    negative_power=0.5,
    penalty=0.0,
    epochs=15,
    lr=0.05,
    schedule='cosine',
    warm_start=SpectralRecipe(),
    model_args={'popularity_power': 0.08},
)


def general_softmax(
    recipe: RankingRecipe, graph: PreparedGraph, **settings: Any
) -> Recipe:
    # A larger catalogue needs finer distinctions.
    large = graph.num_items >= _MIN_SPARSE_ITEMS
    temperature, power = (0.13, 0.08) if large else (0.3, 0.2)
    recipe = recipe.replace(**SOFTMAX).replace(
        temperature=temperature, model_args={'popularity_power': power}
    )
    return RankingRecipe.general(recipe, graph).replace(**settings)


def general_width(graph: PreparedGraph) -> int:
    return 128 if graph.num_nodes <= _MAX_WIDE_NODES else 64
