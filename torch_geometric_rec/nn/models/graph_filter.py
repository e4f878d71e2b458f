import math
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.nn.conv import SGNNConv
from torch_geometric_rec.nn.conv.norm import inverse_power
from torch_geometric_rec.ops import Adjacency, spmm
from torch_geometric_rec.ops.checks import check_choice, check_count
from torch_geometric_rec.ops.matrix import SparseMatrix

from .base import Ranker, Scores
from .spectrum import normalized_pairs, singular_vectors

# The rank, the weight and the degree power of each variant's low-rank term.
_DEFAULTS = {'chebycf': (512, 0.2, 0.4), 'gf-cf': (256, 0.3, 0.5)}
# Finer vectors take twice as long, and the authors' are randomised anyway.
_TOLERANCE = 0.02


def plateau_coefficients(order: int, flatness: float) -> list[float]:
    """ChebyCF's Chebyshev coefficients, with its authors' rounding."""
    steps = range(order + 1)
    points = [round(math.cos(math.pi * (order - j) / order), 3) for j in steps]
    gains = [
        round(0.5 - math.copysign(abs(y) ** flatness, y) / 2, 3) for y in points
    ]
    angles = [math.pi * (order + 0.5 - j) / (order + 1) for j in steps]
    return [
        sum(gain * math.cos(k * angle) for gain, angle in zip(gains, angles))
        * (2 if k else 1)
        / (order + 1)
        for k in steps
    ]


class GraphFilter(Ranker):
    r"""A filter on a user's row :math:`\mathbf{x}` of the interactions, which
    needs no training. With :math:`\mathbf{P} = \mathbf{\tilde{R}}^{\top}
    \mathbf{\tilde{R}}` for the symmetrically normalised interactions, and its
    top eigenvectors :math:`\mathbf{V}`, ChebyCF scores

    .. math::
        \mathbf{x} \mathbf{D}^{-\beta} \left( \sum_{k=0}^K c_k
        T_k(\mathbf{I} - 2 \mathbf{P}) + \alpha \mathbf{V} \mathbf{V}^{\top}
        \right) \mathbf{D}^{\beta}

    and GF-CF scores :math:`\mathbf{x} \mathbf{P} + \alpha \, \mathbf{x}
    \mathbf{D}^{-\beta} \mathbf{V} \mathbf{V}^{\top} \mathbf{D}^{\beta}`.
    :func:`~torch_geometric_rec.training.fit` computes :math:`\mathbf{V}`; the
    rest is read from the graph of each call.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        variant (str, optional): :obj:`"chebycf"` or :obj:`"gf-cf"`. It also
            sets the defaults of the next three options to its published ones
            for Gowalla. (default: :obj:`"chebycf"`)
        rank (int, optional): The number of eigenvectors.
        low_pass_weight (float, optional): :math:`\alpha`.
        degree_power (float, optional): :math:`\beta`.
        order (int, optional): ChebyCF's :math:`K`. (default: :obj:`8`)
        flatness (float, optional): How flat the middle of ChebyCF's transfer
            function is. (default: :obj:`1.5`)
    """

    vectors: Tensor
    is_fitted: Tensor

    def __init__(
        self,
        num_users: int,
        num_items: int,
        variant: str = 'chebycf',
        rank: int | None = None,
        low_pass_weight: float | None = None,
        degree_power: float | None = None,
        order: int = 8,
        flatness: float = 1.5,
    ) -> None:
        super().__init__(num_users, num_items)
        self.variant = check_choice(variant, _DEFAULTS, 'variant')
        given = (rank, low_pass_weight, degree_power)
        values: Any = [
            usual if value is None else value
            for value, usual in zip(given, _DEFAULTS[variant])
        ]
        rank = min(check_count(values[0], 'rank'), num_users, num_items)
        self.low_pass_weight, self.degree_power = values[1:]
        self.coefficients = [0.5, -0.5]  # P itself.
        if variant == 'chebycf':
            check_count(order, 'order', minimum=1)
            self.coefficients = plateau_coefficients(order, flatness)
        self.low_pass = SGNNConv()
        self.register_buffer('vectors', torch.zeros(num_items, rank))
        self.register_buffer('is_fitted', torch.tensor(rank == 0))

    def fit_vectors(self, data: Graph) -> None:
        r"""Computes the eigenvectors."""
        graph, rank = self.prepare(data), self.vectors.size(1)
        self.vectors.copy_(singular_vectors(graph, rank, _TOLERANCE)[1])
        self.is_fitted.fill_(True)

    def scorer(self, graph: PreparedGraph) -> Scores:
        by_user = graph.pairs.matrix().t()

        def scores(users: Tensor) -> Tensor:
            rows = by_user.select_rows(users)
            edges = torch.stack([rows.col, rows.row])
            return self.filter(graph, Adjacency(edges, rows.shape[::-1]))

        return scores

    def filter(self, graph: PreparedGraph, history: Adjacency) -> Tensor:
        r"""The scores, :obj:`[num_items, num_histories]`, given edges from
        items to histories. The graph may have more items than were fitted.
        """
        if not self.is_fitted:
            raise RuntimeError("The filter has no eigenvectors yet: call 'fit'")
        degree = graph.pairs.degree(self.vectors.dtype)[1].unsqueeze(1)
        items, row = history.src.long().unique(return_inverse=True)
        weight = history.edge_weight
        weight = torch.ones_like(row) if weight is None else weight
        x = degree.new_zeros(len(items), history.size[1])
        x = x.index_put((row, history.dst), weight.to(x), accumulate=True)
        scaled = x * inverse_power(degree[items], self.degree_power)

        plain = self.variant == 'gf-cf'
        out = self._polynomial(graph, items, x if plain else scaled)
        known = items < self.num_items
        factors = (self.vectors[items[known]], self.vectors)
        low = self.low_pass(
            (scaled[known] * self.low_pass_weight, None), factors
        )
        boost = degree.pow(self.degree_power)
        fitted = out[: self.num_items]
        fitted.add_(low * boost[: self.num_items] if plain else low)
        return out if plain else out * boost

    def _polynomial(
        self, graph: PreparedGraph, items: Tensor, x: Tensor
    ) -> Tensor:
        """Clenshaw's recurrence, on the rows ``x`` of ``items`` and zeros."""
        to_items = normalized_pairs(graph)
        to_users: SparseMatrix = graph.memo(
            'filter_step', lambda: to_items.with_value(-4 * to_items.value).t()
        )
        first, *rest, last = self.coefficients
        before = None
        out = x.new_zeros(graph.num_items, x.size(1))
        out.index_add_(0, items, x, alpha=last)
        for k, coefficient in reversed([*enumerate([first, *rest])]):
            step = spmm(to_items, spmm(to_users, out)).add_(out, alpha=2)
            step = step if k else step.mul_(0.5)
            step = step if before is None else step.sub_(before)
            before, out = out, step.index_add_(0, items, x, alpha=coefficient)
        return out
