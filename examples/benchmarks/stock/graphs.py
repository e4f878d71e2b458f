"""A graph in each of PyG's formats, and the sum over its edges."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import HeteroData
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import (
    WITH_TORCH_SPARSE,
    Adj,
    OptTensor,
    SparseTensor,
)
from torch_geometric.utils import add_self_loops, degree, spmm

FORMATS = ('edge_index', 'EdgeIndex', 'CSR', 'SparseTensor')


class Edges(NamedTuple):
    """Directed edges on one set of nodes, with a weight or a type each."""

    index: Tensor
    num_nodes: int
    value: Tensor | None = None

    @staticmethod
    def of(data: HeteroData) -> 'Edges':
        """Both directions, users first, with the rating types if any."""
        store, num_users = data['rates'], data['user'].num_nodes
        user, item = store.edge_index
        pairs = torch.stack([user, item + num_users])
        types = store.get('rating_type')
        return Edges(
            torch.cat([pairs, pairs.flip(0)], dim=1),
            num_users + data['item'].num_nodes,
            None if types is None else types.repeat(2),
        )

    def select(self, keep: Tensor) -> 'Edges':
        value = None if self.value is None else self.value[keep]
        return Edges(self.index[:, keep], self.num_nodes, value)

    def by_target(self) -> 'Edges':
        src, dst = self.index
        return self.select((dst * self.num_nodes + src).argsort())

    def normalized(self, kind: str, self_loops: bool = False) -> 'Edges':
        index = self.index
        if self_loops:
            index = add_self_loops(index, num_nodes=self.num_nodes)[0]
        src, dst = degree(index[1], self.num_nodes)[index]
        weight = 1 / dst if kind == 'left' else (src * dst).rsqrt()
        return Edges(index, self.num_nodes, weight)

    def to_format(self, name: str) -> tuple[Any, Tensor | None]:
        """The graph with all caches filled, and values that it cannot hold."""
        if name == 'edge_index':
            return self.index, self.value
        index, _, value = self.by_target()
        size = (self.num_nodes, self.num_nodes)
        if name == 'SparseTensor':
            adj_t = SparseTensor(
                index[1], None, index[0], value, size, is_sorted=True
            )
            return adj_t.fill_cache_(), None
        graph = EdgeIndex(index, sparse_size=size, sort_order='col')
        if name == 'CSR':
            return graph.to_sparse_csc(value).t(), None
        return graph.fill_cache_(), value


def is_missing(name: str) -> bool:
    return name == 'SparseTensor' and not WITH_TORCH_SPARSE


def in_degree(graph: Adj, num_nodes: int) -> Tensor:
    if isinstance(graph, SparseTensor):
        return graph.storage.rowcount()
    if isinstance(graph, EdgeIndex):
        return graph.get_indptr().diff()
    if graph.layout == torch.sparse_csr:
        return graph.crow_indices().diff()
    return degree(graph[1], num_nodes)


class SumConv(MessagePassing):
    """A weighted sum of neighbours, fused on each format that allows it."""

    SUPPORTS_FUSED_EDGE_INDEX = True

    def forward(
        self, x: Tensor, edge_index: Adj, edge_weight: OptTensor = None
    ) -> Tensor:
        # propagate_type: (x: Tensor, edge_weight: OptTensor)
        return self.propagate(edge_index, x=x, edge_weight=edge_weight)

    def message(self, x_j: Tensor, edge_weight: OptTensor) -> Tensor:
        return x_j if edge_weight is None else edge_weight.view(-1, 1) * x_j

    def message_and_aggregate(
        self, edge_index: Adj, x: Tensor, edge_weight: OptTensor
    ) -> Tensor:
        if isinstance(edge_index, EdgeIndex):
            return edge_index.matmul(x, edge_weight, transpose=True)
        return spmm(edge_index, x)
