"""The training that suits all of the package's embedding models best."""

import dataclasses
from typing import Any

import torch

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import SpectralEmbedding

from .base import Recipe
from .ranking import RankingRecipe

_MAX_WIDE_NODES = 200_000


@dataclasses.dataclass(frozen=True)
class SpectralRecipe(RankingRecipe):
    r"""A warm start from :class:`~torch_geometric_rec.nn.SpectralEmbedding`."""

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
    # A catalogue that is wider in effect needs finer distinctions, and less of
    # a prior. The two curves pass through ML-100K's and Gowalla's best values.
    degree = graph.pairs.degree()[1].double()
    entropy = torch.special.entr(degree / degree.sum().clamp(min=1)).sum()
    breadth = min(max(float(entropy.exp()) / 800, 1), 100)
    # Rounded, so that a checkpoint's settings match on another machine.
    temperature, power = (
        round(0.3 / breadth**0.27, 3),
        round(0.25 / breadth ** (1 / 3), 3),
    )
    recipe = recipe.replace(**SOFTMAX).replace(
        temperature=temperature, model_args={'popularity_power': power}
    )
    return RankingRecipe.general(recipe, graph).replace(**settings)


def general_width(graph: PreparedGraph) -> int:
    return 128 if graph.num_nodes <= _MAX_WIDE_NODES else 64
