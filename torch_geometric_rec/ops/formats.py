"""Reads the graph formats of PyG and torch as edge lists."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.typing import SparseTensor

from .index import check_pairs

OptSize = tuple[int | None, int | None]


class Edges(NamedTuple):
    """Unchecked edges in stored order, and what their format says of them."""

    src: Tensor
    dst: Tensor
    value: Tensor | None
    size: OptSize


def _expand(ptr: Tensor) -> Tensor:
    return torch.repeat_interleave(ptr.diff())


def _check_matrix(shape: Sequence[int], dense_dim: int = 0) -> None:
    if len(shape) != 2 or dense_dim != 0:
        raise ValueError(
            f"'adj_t' must be a matrix with one value per edge "
            f'(got shape {list(shape)})'
        )


def _read_sparse(adj_t: Tensor, has_edge_attrs: bool) -> Edges:
    _check_matrix(adj_t.shape, adj_t.dense_dim())
    if adj_t.layout == torch.sparse_coo:
        if has_edge_attrs and not adj_t.is_coalesced():
            raise ValueError(
                "An uncoalesced 'adj_t' has no fixed edge order for types or "
                "weights to follow. Coalesce it, or pass an 'edge_index'"
            )
        adj_t = adj_t.coalesce()
        dst, src = adj_t.indices()
    elif adj_t.layout == torch.sparse_csr:
        src, dst = adj_t.col_indices(), _expand(adj_t.crow_indices())
    elif adj_t.layout == torch.sparse_csc:
        src, dst = _expand(adj_t.ccol_indices()), adj_t.row_indices()
    else:
        raise ValueError(f"'adj_t' has the unsupported layout {adj_t.layout}")
    return Edges(src, dst, adj_t.values(), (adj_t.size(1), adj_t.size(0)))


def read_edges(graph: Any, has_edge_attrs: bool) -> Edges:
    """Reads an ``edge_index``, an ``EdgeIndex`` or a sparse ``adj_t``."""
    if isinstance(graph, SparseTensor):
        _check_matrix(graph.sizes())
        dst, src, value = graph.coo()
        return Edges(src, dst, value, (graph.size(1), graph.size(0)))
    if isinstance(graph, Tensor) and graph.layout != torch.strided:
        return _read_sparse(graph, has_edge_attrs)
    size: OptSize = (None, None)
    if isinstance(graph, EdgeIndex):
        # Its claim to be sorted survives in-place edits, so it goes unused.
        size, graph = graph.sparse_size(), graph.as_tensor()
    check_pairs(graph, "'edge_index'")
    return Edges(graph[0], graph[1], None, size)


def stored_parts(graph: Any) -> tuple[list[Tensor], tuple] | None:
    """The tensors and the size that make up a graph, or ``None`` if its values
    are being learned or it has no fixed form.
    """
    size: tuple = ()
    if isinstance(graph, SparseTensor):
        parts, size = [*graph.coo()], tuple(graph.sizes())
    elif isinstance(graph, EdgeIndex):
        parts, size = [graph.as_tensor()], graph.sparse_size()
    elif type(graph) is not Tensor or graph.requires_grad:
        return None
    elif graph.layout == torch.strided:
        parts = [graph]
    elif graph.layout == torch.sparse_csr:
        parts = [graph.crow_indices(), graph.col_indices(), graph.values()]
    elif graph.layout == torch.sparse_csc:
        parts = [graph.ccol_indices(), graph.row_indices(), graph.values()]
    elif graph.layout == torch.sparse_coo and graph.is_coalesced():
        parts = [graph.indices(), graph.values()]
    else:
        return None
    parts = [part for part in parts if part is not None]
    if any(part.requires_grad for part in parts):
        return None
    return parts, (size or tuple(graph.shape), len(parts))


def merge_sizes(first: OptSize | None, second: OptSize | None) -> OptSize:
    """Joins two statements of ``(num_sources, num_targets)``."""
    if first is None or second is None:
        return first or second or (None, None)
    for side, a, b in zip(('source', 'target'), first, second):
        if a is not None and b is not None and a != b:
            raise ValueError(
                f"The graph, the features and 'size' disagree on the number "
                f'of {side} nodes ({a} and {b})'
            )
    return (
        second[0] if first[0] is None else first[0],
        second[1] if first[1] is None else first[1],
    )
