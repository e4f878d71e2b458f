"""The normalised interaction matrix, which SGNN and the filter decompose."""

from typing import Any

from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn.conv.norm import edge_norm
from torch_geometric_rec.ops.spectral import top_singular_vectors


def normalized_pairs(graph: PreparedGraph) -> Any:
    """The symmetrically normalised matrix, with a row per item."""
    pairs = graph.pairs
    return graph.memo(
        'normalized_pairs',
        lambda: pairs.matrix().with_value(
            edge_norm(pairs, 'symmetric', pairs.degree())
        ),
    )


def singular_vectors(
    graph: PreparedGraph, k: int, tolerance: float = 1e-3
) -> tuple[Tensor, Tensor]:
    """Its top ``k`` singular vectors: the users' rows, and the items'."""
    item, user = top_singular_vectors(normalized_pairs(graph), k, tolerance)
    return user, item
