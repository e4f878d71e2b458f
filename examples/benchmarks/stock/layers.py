"""Stock counterparts of our layers. The `adopt` functions map our parameters,
or their gradients, to theirs.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from measure import Numbers
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.nn import MessagePassing, RGCNConv
from torch_geometric.typing import Adj

from .graphs import SumConv, in_degree


def under(prefix: str, numbers: Numbers) -> Numbers:
    return {
        key.removeprefix(prefix): value
        for key, value in numbers.items()
        if key.startswith(prefix)
    }


def prefixed(prefix: str, numbers: Numbers) -> Numbers:
    return {prefix + key: value for key, value in numbers.items()}


def adopt_rgcn(ours: Numbers) -> Numbers:
    bases = ours['weight'].unflatten(1, (ours['comp'].size(1), -1))
    return {**ours, 'weight': bases.transpose(0, 1)}


def adopt_per_rating(ours: Numbers, num_relations: int) -> Numbers:
    blocks = ours['weight'].chunk(num_relations, dim=1)
    return {f'weights.{level}': block for level, block in enumerate(blocks)}


def rating_weights(
    rows: int, cols: int, num_relations: int
) -> torch.nn.ParameterList:
    return torch.nn.ParameterList(
        torch.empty(rows, cols) for _ in range(num_relations)
    )


class NGCFUpdate(torch.nn.Module):
    """The dense half of NGCF. Its product factors out of the sum over edges."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight_sum = Parameter(torch.empty(channels, channels))
        self.weight_product = Parameter(torch.empty(channels, channels))
        self.bias = Parameter(torch.empty(2, 1, channels))

    def forward(self, x: Tensor, neighbors: Tensor) -> Tensor:
        first = torch.addmm(self.bias[0], neighbors, self.weight_sum)
        second = torch.addmm(self.bias[1], neighbors * x, self.weight_product)
        return F.leaky_relu_(first, 0.2) + F.leaky_relu_(second, 0.2)


class NGCFLayer(NGCFUpdate):
    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.conv = SumConv()

    def forward(self, x: Tensor, graph: Adj) -> Tensor:
        count = in_degree(graph, len(x)).unsqueeze(1) + 1
        return super().forward(x, (self.conv(x, graph) + x) / count)


class GCMCLayer(torch.nn.Module):
    """A call per rating, on an edge list with types or on a graph each."""

    def __init__(self, channels: int, num_relations: int) -> None:
        super().__init__()
        self.weights = rating_weights(channels, channels, num_relations)
        self.conv = SumConv()

    def forward(
        self, x: Tensor, graphs: Tensor | Sequence[Adj], types: Tensor | None
    ) -> Tensor:
        if types is not None:
            graphs = [graphs[:, types == r] for r in range(len(self.weights))]
        out = sum(self.conv(x @ w, g) for w, g in zip(self.weights, graphs))
        count = sum(in_degree(graph, len(x)) for graph in graphs)
        return out / count.clamp(min=1).unsqueeze(1)


class SplitRGCN(torch.nn.Module):
    """`RGCNConv` on a graph per rating, for formats that it cannot fuse."""

    def __init__(self, rgcn: RGCNConv) -> None:
        super().__init__()
        self.weight, self.comp = rgcn.weight, rgcn.comp
        self.root, self.bias = rgcn.root, rgcn.bias
        self.conv = SumConv()

    def forward(self, x: Tensor, graphs: Sequence[Adj]) -> Tensor:
        weights = torch.tensordot(self.comp, self.weight, 1)
        out = torch.addmm(self.bias, x, self.root)
        for weight, graph in zip(weights, graphs):
            out = torch.addmm(out, self.conv(x, graph), weight)
        return out


class SGNNLayer(MessagePassing):
    def forward(self, x: Tensor, factors: Tensor, edge_index: Adj) -> Tensor:
        # propagate_type: (x: Tensor, f: Tensor)
        return self.propagate(edge_index, x=x, f=factors)

    def message(self, x_j: Tensor, f_i: Tensor, f_j: Tensor) -> Tensor:
        return (f_i * f_j).sum(dim=1, keepdim=True) * x_j
