"""Degree normalisation, for one node set or two."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.matrix import SparseMatrix, working_dtype
from torch_geometric_rec.ops.rows import take_rows, tap_rows

from .fused import FusedConv
from .inputs import Features, as_pair

T = TypeVar('T')
Degree = Tensor | tuple[Tensor, Tensor] | None

# The negative powers of the source's and the target's degree.
POWERS = {'symmetric': (0.5, 0.5), 'left': (0.0, 1.0), 'none': (0.0, 0.0)}


def inverse_power(degree: Tensor, power: float) -> Tensor:
    """``degree ** -power``, but zero, with a finite gradient, at zero."""
    isolated = degree == 0
    return degree.masked_fill(isolated, 1).pow(-power).masked_fill(isolated, 0)


def node_degrees(
    adjacency: Adjacency, degree: Degree, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The caller's degrees, checked, or else the graph's own."""
    if degree is None:
        return adjacency.degree(working_dtype(dtype))
    src, dst = as_pair(degree)
    if (src.shape, dst.shape) != ((adjacency.size[0],), (adjacency.size[1],)):
        raise ValueError(
            f"'degree' must have one value per node, or be a pair of lengths "
            f'{adjacency.size} (got {list(src.shape)} and {list(dst.shape)})'
        )
    return src.to(working_dtype(dtype)), dst.to(working_dtype(dtype))


def _check_degree(degree: Tensor) -> None:
    if not torch.compiler.is_compiling() and (degree < 0).any():
        raise ValueError(
            "Cannot normalise: 'edge_weight' sums to a negative degree. Use "
            "non-negative weights, or pass 'degree'"
        )


def edge_norm(
    adjacency: Adjacency, normalization: str, degrees: tuple[Tensor, Tensor]
) -> Tensor | None:
    """The normalised weight of each edge."""
    weight = adjacency.edge_weight
    ends = (adjacency.src, adjacency.dst)
    for power, degree, index in zip(POWERS[normalization], degrees, ends):
        if power > 0:
            if adjacency.edge_weight is not None:
                _check_degree(degree)
            scale = inverse_power(degree, power).index_select(0, index)
            weight = scale if weight is None else weight * scale
    return weight


def derive(
    adjacency: Adjacency, key: Hashable, build: Callable[[], T], *extras: object
) -> T:
    """Keeps the result with the graph, unless it depends on ``extras``."""
    if any([extra is not None for extra in extras]):
        return build()
    return adjacency.memo(key, build)


class Propagation(NamedTuple):
    """A normalised adjacency, and the weight of each target's own features
    where they are not among its sources.
    """

    matrix: SparseMatrix
    own_weight: Tensor | None

    def apply(
        self, conv: FusedConv, x: Features, targets: Tensor | None = None
    ) -> Tensor:
        out = conv.sum_messages(self.matrix, as_pair(x)[0], targets)
        if self.own_weight is None:
            return out
        weight = take_rows(self.own_weight.unsqueeze(1), targets).to(out.dtype)
        return out + weight * own_features(x, targets)


def own_features(x: Features, targets: Tensor | None) -> Tensor:
    """The features of the targets, for adding to those of their sources."""
    x_src, x_dst = as_pair(x)
    if x_dst is None:
        raise ValueError("This layer needs target features in 'x'")
    if x_src.size(-1) != x_dst.size(-1):
        raise ValueError(
            f'Sources and targets need the same number of channels '
            f'(got {x_src.size(-1)} and {x_dst.size(-1)})'
        )
    return take_rows(x_dst, targets)


def tap_own(x: Features, targets: Tensor | None) -> tuple[Features, Tensor]:
    """``x``, to go straight into a product, and its :func:`own_features`."""
    if isinstance(x, Tensor):
        return tap_rows(x, targets)
    return x, own_features(x, targets)


def propagation(
    adjacency: Adjacency,
    x: Features,
    normalization: str,
    self_loops: str,
    degree: Degree,
    loop_weight: Tensor | None = None,
) -> Propagation:
    """Normalises the graph. ``self_loops`` are added ``'before'`` that, so
    that degrees count them, ``'after'`` it, or are ``'none'``.
    """
    bipartite = isinstance(x, (tuple, list))
    dtype = working_dtype(as_pair(x)[0].dtype)
    if loop_weight is not None and loop_weight.shape != (adjacency.size[1],):
        raise ValueError("'loop_weight' must have one value per target node")

    def build() -> Propagation:
        src, dst = node_degrees(adjacency, degree, dtype)
        if self_loops == 'before':
            src, dst = src + 1, dst + 1
        weight = edge_norm(adjacency, normalization, (src, dst))
        if self_loops == 'none':
            return Propagation(adjacency.matrix().with_value(weight), None)
        power = sum(POWERS[normalization]) if self_loops == 'before' else 0
        own = inverse_power(dst, power) if power else torch.ones_like(dst)
        if loop_weight is not None:
            own = own * loop_weight
        if bipartite:
            return Propagation(adjacency.matrix().with_value(weight), own)
        if weight is None:
            weight = own.new_ones(adjacency.num_edges)
        matrix = adjacency.matrix(self_loops=True)
        return Propagation(matrix.with_value(torch.cat([weight, own])), None)

    key = ('propagation', normalization, self_loops, bipartite, dtype)
    out = derive(adjacency, key, build, degree, loop_weight)
    if normalization == 'symmetric' and degree is None and loop_weight is None:
        out.matrix.is_symmetric = adjacency.is_symmetric
    return out
