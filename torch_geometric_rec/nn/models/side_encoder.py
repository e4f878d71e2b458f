import math

import torch
from torch import Tensor
from torch.nn import Parameter

from torch_geometric_rec.data.prepared import SIDES, PreparedGraph
from torch_geometric_rec.nn.conv.inputs import project
from torch_geometric_rec.nn.conv.norm import edge_norm
from torch_geometric_rec.ops import Adjacency, spmm
from torch_geometric_rec.ops.matrix import SparseMatrix


class SideEncoder(torch.nn.Module):
    """GC-MC's dense layer on the side information of users or of items."""

    def __init__(
        self,
        side: str,
        source: str,
        in_channels: int,
        out_channels: int,
        fan_in: int,
        bias_inside: bool,
    ) -> None:
        super().__init__()
        self.side, self.source = side, source
        self.fan_in, self.bias_inside = fan_in, bias_inside
        self.weight = Parameter(torch.empty(in_channels, out_channels))
        self.bias = Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = math.sqrt(6 / (self.fan_in + len(self.bias)))
        torch.nn.init.uniform_(self.weight, -bound, bound)
        torch.nn.init.trunc_normal_(self.bias, std=0.5, a=-1, b=1)

    def forward(self, graph: PreparedGraph) -> Tensor:
        x = graph.features(self.side) if self.source == 'features' else None
        edges = graph.side_graph(self.side) if self.source == 'graphs' else None
        num_nodes = graph.pairs.size[SIDES.index(self.side)]
        if x is not None:
            x = torch.nn.functional.normalize(x.to(self.weight.dtype), p=1)
            out = project(x, self.weight)
        elif len(self.weight) != num_nodes:
            raise ValueError(
                f"The model expects '{self.side}' side {self.source} that the "
                f'graph lacks'
            )
        elif edges is not None:
            key = ('side_graph', self.side)
            matrix = graph.memo(key, lambda: _row_means(edges, num_nodes))
            out = spmm(matrix, self.weight)
        else:
            out = self.weight
        return self._activate(out)

    def blank(self) -> Tensor:
        """The output for a node without side information."""
        return self._activate(torch.zeros_like(self.bias))

    def _activate(self, out: Tensor) -> Tensor:
        if self.bias_inside:
            return (out + self.bias).relu()
        return out.relu() + self.bias


def _row_means(edge_index: Tensor, num_nodes: int) -> SparseMatrix:
    adjacency = Adjacency(edge_index.flip(0), (num_nodes, num_nodes))
    weight = edge_norm(adjacency, 'left', adjacency.degree())
    return adjacency.matrix().with_value(weight)
