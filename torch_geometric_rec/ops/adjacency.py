from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor

from .formats import OptSize, merge_sizes, read_edges, stored_parts
from .index import MAX_SIZE, check_size, checked_index
from .jit import opaque
from .matrix import SparseMatrix, working_dtype
from .memo import Memo
from .recent import reuse

T = TypeVar('T')


@opaque(lambda value: value.new_empty(value.shape, dtype=torch.long))
def values_as_types(value: Tensor) -> Tensor:
    edge_type = value.to(torch.long, copy=True)
    if not torch.equal(edge_type.to(value.dtype), value):
        raise ValueError(
            "Without 'edge_type', the values of 'adj_t' are the edge types "
            'and must be whole numbers'
        )
    if value.is_floating_point() and len(value) > 0 and (value == 1).all():
        raise ValueError(
            "This layer needs an 'edge_type' for each edge: the values of "
            "'adj_t' are only unit weights"
        )
    return edge_type


def _count(index: Tensor) -> int:
    return int(index.max()) + 1 if index.numel() > 0 else 0


class Adjacency:
    r"""A graph that is checked, sorted and normalised once, however many
    layers and steps use it. It goes wherever :obj:`edge_index` does.

    It is a snapshot: later edits to the given tensors do not reach it. The
    exception is an :obj:`edge_weight` that requires gradients, which is read
    afresh at each use so that it can be learned.

    .. code-block:: python

        adjacency = Adjacency(edge_index, size=(num_nodes, num_nodes))
        out = conv2(conv1(x, adjacency), adjacency)

    Args:
        edge_index (torch.Tensor): Sources in row 0 and targets in row 1, as a
            tensor or an :class:`~torch_geometric.EdgeIndex`; or a sparse
            :obj:`adj_t`, whose values become edge weights.
        size ((int, int), optional): The number of source and target nodes.
            By default both are the largest index plus one.
        edge_type (torch.Tensor, optional): The relation of each edge.
        edge_weight (torch.Tensor, optional): The weight of each edge.
    """

    def __init__(
        self,
        edge_index: Any,
        size: OptSize | None = None,
        edge_type: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> None:
        has_attrs = edge_type is not None or edge_weight is not None
        src, dst, value, own_size = read_edges(edge_index, has_attrs)
        num_src, num_dst = merge_sizes(own_size, size)
        if num_src is None and num_dst is None:
            num_src = num_dst = max(_count(src), _count(dst))
        self.size = (
            _count(src) if num_src is None else num_src,
            _count(dst) if num_dst is None else num_dst,
        )
        check_size(self.size[0], 'source nodes')
        check_size(self.size[1], 'target nodes')
        self.src = checked_index(src, self.size[0], 'Source indices')
        self.dst = checked_index(dst, self.size[1], 'Target indices')
        self._check_per_edge(self.dst, 'target indices')
        self.edge_type: Tensor | None = None
        self.edge_weight: Tensor | None = None
        self._learns_weight = self._is_undirected = False
        self._structure, self._typed, self._weighted = Memo(), Memo(), Memo()
        self._set_type(edge_type)
        self._scale_weight(value)
        self._scale_weight(edge_weight)

    @staticmethod
    def of(
        graph: Any,
        size: OptSize | None = None,
        edge_type: Tensor | None = None,
        edge_weight: Tensor | None = None,
        typed: bool = False,
    ) -> 'Adjacency':
        r"""Any graph that a layer accepts, with the arguments of the call.

        :obj:`edge_type` replaces the graph's own types and :obj:`edge_weight`
        multiplies its own weights. If a :obj:`typed` graph has no other types,
        the values of an :obj:`adj_t` are its types. While a graph object lives
        and its contents are the same, it is not checked and sorted again.
        """
        if isinstance(graph, Adjacency):
            merge_sizes(graph.size, size)
            out = graph._view()
            out._set_type(edge_type)
            out._scale_weight(edge_weight)
        else:
            out = _recent(graph, size, edge_type, edge_weight, typed)
        if typed and out.edge_type is None:
            raise ValueError("This layer needs an 'edge_type' for each edge")
        return out

    def undirected(self) -> 'Adjacency':
        r"""The graph on one set of nodes, sources first, with these edges and
        then their reverses. It has no types or weights.
        """
        num_nodes, dst = sum(self.size), self.dst + self.size[0]
        edges = torch.cat([self.src, dst, dst, self.src]).view(2, -1)
        out = Adjacency(edges, (num_nodes, num_nodes))
        out._is_undirected = True
        return out

    @property
    def is_symmetric(self) -> bool:
        r"""Whether its matrix is known to equal its transpose."""
        return self._is_undirected and self.edge_weight is None

    @property
    def num_edges(self) -> int:
        return self.src.size(0)

    @property
    def device(self) -> torch.device:
        return self.src.device

    @property
    def edge_index(self) -> Tensor:
        r"""A copy of the edges, in the order given."""
        return torch.stack([self.src, self.dst]).long()

    def to(self, device: torch.device | str) -> 'Adjacency':
        r"""The same graph on another device."""
        return self._map_edges(lambda tensor: tensor.to(device))

    def select_edges(self, mask: Tensor) -> 'Adjacency':
        r"""The edges where :obj:`mask` is true, between the same nodes."""
        self._check_per_edge(mask, "'mask'")
        index = mask.nonzero().view(-1)
        return self._map_edges(lambda tensor: tensor.index_select(0, index))

    def select_sources(self, mask: Tensor) -> 'Adjacency':
        r"""The source nodes where :obj:`mask` is true, numbered anew from
        zero, with their edges.
        """
        if mask.shape != (self.size[0],):
            raise ValueError("'mask' must have one value per source node")
        out = self.select_edges(mask.index_select(0, self.src))
        out.src = (mask.cumsum(0).int() - 1).index_select(0, out.src)
        out.size = (int(mask.sum()), self.size[1])
        return out

    def degree(
        self, dtype: torch.dtype = torch.float32
    ) -> tuple[Tensor, Tensor]:
        r"""The weighted out-degree of sources and in-degree of targets."""

        def build() -> tuple[Tensor, Tensor]:
            weight = self.edge_weight
            if weight is None:
                weight = torch.ones_like(self.src)
            else:
                weight = weight.to(dtype)
            src, dst = (
                weight.new_zeros(size).index_add(0, index, weight).to(dtype)
                for size, index in zip(self.size, (self.src, self.dst))
            )
            return src, dst

        return self.memo(('degree', dtype), build)

    def types(self, num_types: int) -> Tensor:
        r"""The edge types, checked against the number of relations."""
        return self._typed(
            num_types,
            lambda: checked_index(self.edge_type, num_types, "'edge_type'"),
        )

    def matrix(self, self_loops: bool = False) -> SparseMatrix:
        r"""The unweighted matrix, with a row per target and a column per
        source. The entries of :obj:`self_loops` follow those of the edges.
        """

        def build() -> SparseMatrix:
            row, col = self.dst, self.src
            if self_loops:
                loop = torch.arange(
                    min(self.size), dtype=row.dtype, device=row.device
                )
                row, col = torch.cat([row, loop]), torch.cat([col, loop])
            return SparseMatrix(row, col, (self.size[1], self.size[0]))

        return self._structure(self_loops, build)

    def weighted_matrix(self) -> SparseMatrix:
        r""":meth:`matrix` with the edge weights as its values."""
        return self.memo(
            'matrix', lambda: self.matrix().with_value(self.edge_weight)
        )

    def typed_matrix(
        self, num_types: int, rows: bool, cols: bool
    ) -> SparseMatrix:
        r""":meth:`matrix` with the :obj:`rows`, the :obj:`cols` or both split
        by edge type, numbered :obj:`node * num_types + edge_type`.
        """

        def build() -> SparseMatrix:
            types = self.types(num_types)
            return SparseMatrix(
                types.add(self.dst, alpha=num_types) if rows else self.dst,
                types.add(self.src, alpha=num_types) if cols else self.src,
                (
                    self.size[1] * (num_types if rows else 1),
                    self.size[0] * (num_types if cols else 1),
                ),
            )

        return self._typed((num_types, rows, cols), build)

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        r"""Keeps what :obj:`build` derives from this graph alone, unless the
        edge weights are being learned.
        """
        return build() if self._learns_weight else self._weighted(key, build)

    def __repr__(self) -> str:
        return f'Adjacency(size={self.size}, num_edges={self.num_edges})'

    def _view(self) -> 'Adjacency':
        out = object.__new__(Adjacency)
        out.size, out.src, out.dst = self.size, self.src, self.dst
        out.edge_type, out.edge_weight = self.edge_type, self.edge_weight
        out._learns_weight, out._weighted = self._learns_weight, self._weighted
        out._structure, out._typed = self._structure, self._typed
        out._is_undirected = self._is_undirected
        return out

    def _map_edges(self, function: Callable[[Tensor], Tensor]) -> 'Adjacency':
        out = self._view()
        out.src, out.dst = function(self.src), function(self.dst)
        out._is_undirected = False
        if self.edge_type is not None:
            out.edge_type = function(self.edge_type)
        if self.edge_weight is not None:
            out.edge_weight = function(self.edge_weight)
        out._structure, out._typed, out._weighted = Memo(), Memo(), Memo()
        return out

    def _check_per_edge(self, tensor: Tensor, name: str) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(
                f'{name} must be a tensor (got {type(tensor).__name__}). Note '
                f"that 'to_hetero' takes only arguments named 'edge*' or "
                f"'adj*' for edge attributes"
            )
        if tensor.shape != self.src.shape:
            raise ValueError(
                f'Expected {name} of shape [{self.num_edges}], one value per '
                f'edge (got {list(tensor.shape)})'
            )

    def _set_type(self, edge_type: Tensor | None) -> None:
        if edge_type is not None:
            self._check_per_edge(edge_type, "'edge_type'")
            self.edge_type = checked_index(edge_type, MAX_SIZE, "'edge_type'")
            self._typed, self._weighted = Memo(), Memo()

    def _scale_weight(self, weight: Tensor | None) -> None:
        if weight is None:
            return
        self._check_per_edge(weight, "'edge_weight'")
        if self.edge_weight is not None:
            weight = weight * self.edge_weight
        self._learns_weight = self._learns_weight or weight.requires_grad
        if not self._learns_weight:
            weight = weight.to(working_dtype(weight.dtype), copy=True)
        self.edge_weight = weight
        self._weighted = Memo()


def _recent(
    graph: Any,
    size: OptSize | None,
    edge_type: Tensor | None,
    edge_weight: Tensor | None,
    typed: bool,
) -> Adjacency:
    def build(weight: Tensor | None) -> Adjacency:
        if not typed or edge_type is not None:
            return Adjacency(graph, size, edge_type, weight)
        src, dst, value, own_size = read_edges(graph, True)
        types = None if value is None else values_as_types(value.detach())
        both = merge_sizes(own_size, size)
        return Adjacency(torch.stack([src, dst]), both, types, weight)

    stored = None if torch.compiler.is_compiling() else stored_parts(graph)
    attrs = [a for a in (edge_type, edge_weight) if a is not None]
    if stored is None or not all(isinstance(a, Tensor) for a in attrs):
        return build(edge_weight)
    learned = edge_weight is not None and edge_weight.requires_grad
    fixed = None if learned else edge_weight
    parts, shape = stored
    parts += [a for a in (edge_type, fixed) if a is not None]
    key = (shape, size and tuple(size), typed, edge_type is None, len(parts))
    out = reuse(graph, key, parts, lambda: build(fixed))._view()
    out._scale_weight(edge_weight if learned else None)
    return out
