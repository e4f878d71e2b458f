"""Extraction of IGMC's subgraphs, a whole batch per kernel call."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_positive, check_rate
from torch_geometric_rec.ops.jit import numba_kernel


@numba_kernel
def _choose_nodes(
    ptr: np.ndarray,
    neighbor: np.ndarray,
    user: np.ndarray,
    item: np.ndarray,
    num_hops: int,
    ratio: float,
    max_nodes: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    num_nodes = len(ptr) - 1
    visitor = np.zeros(num_nodes, np.int32)  # The last pair to visit, from 1.
    node = np.empty(num_nodes + 1024, np.int32)
    label = np.empty_like(node)
    node_ptr = np.zeros(len(user) + 1, np.int64)
    end = 0
    for pair in range(len(user)):
        if end + num_nodes > len(node):
            node = np.concatenate((node, node))
            label = np.concatenate((label, label))
        # A stream per pair, so that a subgraph does not depend on its batch.
        state = np.uint64(seed) + np.uint64(user[pair] * num_nodes + item[pair])
        state *= np.uint64(0x9E3779B97F4A7C15)
        start = end
        node[end], node[end + 1] = user[pair], item[pair]
        label[end], label[end + 1] = 0, 1
        visitor[user[pair]] = visitor[item[pair]] = pair + 1
        end += 2
        for new_label in range(2, 2 * num_hops + 2):
            # Users come from the last hop's items, and items from its users.
            frontier_label, first = (new_label - 2) ^ 1, end
            for position in range(start, first):
                if label[position] == frontier_label:
                    here = node[position]
                    for other in neighbor[ptr[here] : ptr[here + 1]]:
                        if visitor[other] != pair + 1:
                            visitor[other] = pair + 1
                            node[end] = other
                            end += 1
            count = min(int(ratio * (end - first)), max_nodes)
            if count < end - first:
                for position in range(first, first + count):
                    state = state * np.uint64(6364136223846793005) + np.uint64(
                        1
                    )
                    draw = np.int64(state >> np.uint64(33))
                    swap = position + (draw * (end - position) >> 31)
                    node[position], node[swap] = node[swap], node[position]
            end = first + count
            label[first:end] = new_label
        node_ptr[pair + 1] = end
    return node[:end], label[:end], node_ptr


@numba_kernel
def _induce_edges(
    ptr: np.ndarray,
    neighbor: np.ndarray,
    edge_type: np.ndarray,
    node: np.ndarray,
    label: np.ndarray,
    node_ptr: np.ndarray,
    dropout: float,
    undirected: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    num_pairs = len(node_ptr) - 1
    # Every edge has an end on each side, so scanning one side is enough.
    work = np.zeros((num_pairs, 2), np.int64)
    longest = 0
    for pair in range(num_pairs):
        for here in range(node_ptr[pair], node_ptr[pair + 1]):
            degree = ptr[node[here] + 1] - ptr[node[here]]
            work[pair, label[here] & 1] += degree
            longest = max(longest, degree)
    capacity = 2 * np.minimum(work[:, 0], work[:, 1]).sum() + 1
    out = np.empty((3, capacity), np.int32)
    src, dst, kind = out[0], out[1], out[2]
    edge_ptr = np.zeros(num_pairs + 1, np.int64)
    local = np.full(len(ptr) - 1, -1, np.int32)
    found = np.empty(longest + 1, np.uint32)
    state = np.uint64(seed)
    threshold = np.uint64(dropout * 2**16)
    back_shift = np.uint64(48 if undirected else 32)
    # The hot loops write always and advance on a match: branches would miss.
    # Their indices are unsigned, which spares a test for negative ones.
    end = np.uint64(0)
    for pair in range(num_pairs):
        start, stop = node_ptr[pair], node_ptr[pair + 1]
        side = 0 if work[pair, 0] <= work[pair, 1] else 1
        for here in range(start, stop):
            local[node[here]] = here
        for here in range(start, stop):
            if label[here] & 1 != side:
                continue
            # The two targets come first, and must not see each other.
            lowest = start + 2 if here < start + 2 else start
            count = np.uint64(0)
            slot = np.uint64(ptr[node[here]])
            for other in neighbor[ptr[node[here]] : ptr[node[here] + 1]]:
                found[count] = slot
                count += np.uint64(local[np.uint32(other)] >= lowest)
                slot += np.uint64(1)
            for match in found[:count]:
                there = local[np.uint32(neighbor[match])]
                state = state * np.uint64(6364136223846793005) + np.uint64(1)
                src[end], dst[end], kind[end] = here, there, edge_type[match]
                end += np.uint64(state >> np.uint64(48) >= threshold)
                src[end], dst[end], kind[end] = there, here, edge_type[match]
                draw = (state >> back_shift) & np.uint64(0xFFFF)
                end += np.uint64(draw >= threshold)
        edge_ptr[pair + 1] = end
    return out[:, :end], edge_ptr


class Subgraphs(NamedTuple):
    """A batch of subgraphs. Each starts with its target user and item."""

    x: Tensor
    node: Tensor
    ptr: Tensor
    edge_index: Tensor
    rating_type: Tensor
    edge_ptr: Tensor


@dataclass(frozen=True)
class SubgraphExtractor:
    """Takes the options of ``EnclosingSubgraphLoader``."""

    num_hops: int = 1
    max_nodes_per_hop: int | None = None
    sample_ratio: float = 1.0
    edge_dropout: float = 0.0
    force_undirected: bool = False

    def __post_init__(self) -> None:
        check_positive(self.num_hops, 'num_hops')
        if self.max_nodes_per_hop is not None:
            check_positive(self.max_nodes_per_hop, 'max_nodes_per_hop')
        check_rate(self.edge_dropout, 'edge_dropout')
        if not 0 < self.sample_ratio <= 1:
            raise ValueError(
                f"'sample_ratio' must lie in (0, 1] (got {self.sample_ratio})"
            )

    def __call__(
        self, graph: PreparedGraph, pairs: Tensor, training: bool
    ) -> Subgraphs:
        """Outside ``training`` a pair always gets the same, whole subgraph."""
        checked = Adjacency(pairs.cpu(), (graph.num_users, graph.num_items))
        ptr, neighbor, edge_type = graph.memo(
            'neighbor_lists', lambda: _neighbor_lists(graph)
        )
        seed = int(torch.randint(2**62, ())) if training else 0
        node, label, node_ptr = _choose_nodes(
            ptr,
            neighbor,
            checked.src.numpy(),
            checked.dst.numpy() + graph.num_users,
            self.num_hops,
            float(self.sample_ratio),
            self.max_nodes_per_hop or graph.num_nodes,
            seed,
        )
        edges, edge_ptr = _induce_edges(
            ptr,
            neighbor,
            edge_type,
            node,
            label,
            node_ptr,
            float(self.edge_dropout if training else 0),
            self.force_undirected,
            seed,
        )
        x = F.one_hot(torch.from_numpy(label).long(), 2 * self.num_hops + 2)
        parts = (x.float(), node, node_ptr, edges[:2], edges[2], edge_ptr)
        device = graph.edge_index.device
        return Subgraphs(*(torch.as_tensor(p, device=device) for p in parts))


def _neighbor_lists(graph: PreparedGraph) -> tuple[np.ndarray, ...]:
    graph.check_ratings()
    adjacency = graph.adjacency
    ptr, neighbor, order, _ = adjacency.matrix().csr()
    types = adjacency.edge_type
    types = torch.zeros_like(order) if types is None else types[order]
    return tuple(tensor.cpu().numpy() for tensor in (ptr, neighbor, types))
