import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parameter import is_lazy
from torch_geometric.nn.inits import zeros
from torch_geometric.typing import Adj, Size

from torch_geometric_rec.ops import Adjacency, dropout, dropout_mask
from torch_geometric_rec.ops.checks import (
    check_choice,
    check_positive,
    check_rate,
)
from torch_geometric_rec.ops.matrix import SparseMatrix

from .fused import FusedConv
from .inputs import (
    Features,
    as_pair,
    checked_targets,
    graph_size,
    input_weight,
    is_one_hot,
    materialize,
    one_hot_size,
    project,
    require_targets,
    typed_rows,
)
from .norm import POWERS, Degree, derive, edge_norm, node_degrees

_MAX_UNTHINNED = 128


class GCMCConv(FusedConv):
    r"""The rating-typed graph convolution from `"Graph Convolutional Matrix
    Completion" <https://arxiv.org/abs/1706.02263>`_.

    .. math::
        \mathbf{x}^{\prime}_i = \mathrm{accum}_r
        \sum_{j \in \mathcal{N}_r(i)} \frac{1}{c_{ij}} \mathbf{x}_j \mathbf{W}_r

    Degrees are totals over all relations. There is no activation. As in
    :class:`~torch_geometric.nn.conv.RGCNConv`, :obj:`x=None` or integers
    stand for one-hot node ids.

    Args:
        in_channels (int or tuple): Size of each input sample (the number of
            ids for one-hot input), or :obj:`-1` to derive it from the first
            input. Of a pair, only the source's is used.
        out_channels (int): Size of each output sample. To stack, it must be a
            multiple of :obj:`num_relations`.
        num_relations (int): The number of rating levels.
        accum (str, optional): :obj:`"stack"` concatenates the relations and
            :obj:`"sum"` adds them. (default: :obj:`"stack"`)
        normalization (str, optional): :obj:`"left"` for :math:`c_{ij} = d_i`,
            :obj:`"symmetric"` for :math:`\sqrt{d_i d_j}`, or :obj:`"none"`.
            (default: :obj:`"left"`)
        ordinal (bool, optional): Whether to share weights as
            :math:`\mathbf{W}_r = \sum_{s \le r} \mathbf{T}_s`.
            (default: only with :obj:`accum="sum"`)
        dropout (float, optional): Node dropout: the probability that a source
            sends nothing in a training step. (default: :obj:`0.0`)
        bias (bool, optional): Whether to learn an additive bias, which the
            paper does not. (default: :obj:`False`)
        **kwargs (optional): Additional arguments of
            :class:`torch_geometric.nn.conv.MessagePassing`.

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F_{in})` or a pair of
          them, edge indices :math:`(2, |\mathcal{E}|)`, edge types
          :math:`(|\mathcal{E}|)`, edge weights :math:`(|\mathcal{E}|)`
          *(optional)*
        - **output:** node features :math:`(|\mathcal{V}_t|, F_{out})`

    Example:
        .. code-block:: python

            conv = GCMCConv(16, 60, num_relations=5)
            edge_index = torch.tensor([[0, 2, 1, 2], [2, 0, 2, 1]])
            rating_type = torch.tensor([4, 4, 0, 0])
            out = conv(torch.randn(3, 16), edge_index, rating_type)  # [3, 60]
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        num_relations: int,
        accum: str = 'stack',
        normalization: str = 'left',
        ordinal: bool | None = None,
        dropout: float = 0.0,
        bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.num_relations = check_positive(num_relations, 'num_relations')
        self.accum = check_choice(accum, ('stack', 'sum'), 'accum')
        self.normalization = check_choice(
            normalization, POWERS, 'normalization'
        )
        self.ordinal = accum == 'sum' if ordinal is None else ordinal
        self.dropout = check_rate(dropout)
        if accum == 'stack' and out_channels % num_relations != 0:
            raise ValueError(
                f"To stack, 'out_channels' ({out_channels}) must be a multiple "
                f"of 'num_relations' ({num_relations}). Change it, or pass "
                f"accum='sum'"
            )
        # One block of columns per relation.
        self._width = out_channels * (num_relations if accum == 'sum' else 1)
        self.weight = input_weight(as_pair(in_channels)[0], self._width)
        if bias:
            self.bias = Parameter(torch.empty(out_channels))
        else:
            self.register_parameter('bias', None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if not is_lazy(self.weight):
            bound = math.sqrt(6 / (self.weight.size(0) + self.out_channels))
            torch.nn.init.uniform_(self.weight, -bound, bound)
        zeros(self.bias)

    def adjacent_rating_penalty(self) -> Tensor:
        r"""IGMC's regulariser ARR,
        :math:`\sum_r \Vert \mathbf{W}_{r+1} - \mathbf{W}_r \Vert_F^2`.
        """
        blocks = self.weight.unflatten(1, (self.num_relations, -1))
        steps = blocks[:, 1:] if self.ordinal else blocks.diff(dim=1)
        return steps.square().sum()

    def forward(
        self,
        x: Features,
        edge_index: Adj | Adjacency,
        edge_type: Tensor | None = None,
        edge_weight: Tensor | None = None,
        size: Size = None,
        degree: Degree = None,
        targets: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the forward pass. See :ref:`call-arguments`."""
        x_src = as_pair(x)[0]
        size = graph_size(x, size, allow_ids=True)
        if materialize(self.weight, x_src, self._width):
            self.reset_parameters()
        size = one_hot_size(x, edge_index, size, self.weight)
        require_targets(size, edge_index)
        adjacency = Adjacency.of(
            edge_index, size, edge_type, edge_weight, typed=True
        )
        targets = checked_targets(targets, adjacency.size[1])

        scale = 1.0
        drops = self.training and self.dropout > 0 and not self.explain
        # Sorting a thinned graph pays only if each message is long.
        thins = drops and self._width > _MAX_UNTHINNED * self.num_relations
        if thins:
            adjacency, x_src, degree = self._drop_nodes(
                adjacency, x_src, degree
            )
            scale = 1 / (1 - self.dropout)
        table = project(x_src, self.weight)
        if drops and not thins:
            sends = dropout(table.new_ones(table.size(-2), 1), self.dropout)
            table = table * sends
        table = table.unflatten(-1, (self.num_relations, -1))
        if self.ordinal:  # A product is much faster than `cumsum`.
            table = table.new_ones(2 * [self.num_relations]).tril() @ table

        stack = self.accum == 'stack'
        matrix = self._matrix(adjacency, degree, table.dtype, scale)
        rows = typed_rows(targets, self.num_relations) if stack else targets
        out = self.sum_messages(matrix, table.flatten(-3, -2), rows)
        if stack:
            out = out.unflatten(-2, (-1, self.num_relations)).flatten(-2)
        return out if self.bias is None else out + self.bias.to(out.dtype)

    def _drop_nodes(
        self, adjacency: Adjacency, x: Tensor | None, degree: Degree
    ) -> tuple[Adjacency, Tensor, Degree]:
        # Silent nodes leave the graph, so nothing is computed for them.
        adjacency.types(self.num_relations)  # Check dropped edges too.
        src, dst = node_degrees(adjacency, degree, self.weight.dtype)
        mask = dropout_mask([adjacency.size[0]], self.dropout, adjacency.device)
        kept = mask.nonzero().view(-1)
        if x is not None:
            x = x.index_select(-1 if is_one_hot(x) else -2, kept)
        x = kept if x is None else x
        return adjacency.select_sources(mask), x, (src[kept], dst)

    def _matrix(
        self,
        adjacency: Adjacency,
        degree: Degree,
        dtype: torch.dtype,
        scale: float,
    ) -> SparseMatrix:
        def build() -> SparseMatrix:
            degrees = node_degrees(adjacency, degree, dtype)
            weight = edge_norm(adjacency, self.normalization, degrees)
            if scale != 1:
                if weight is None:
                    weight = degrees[0].new_ones(adjacency.num_edges)
                weight = weight * scale
            return adjacency.typed_matrix(
                self.num_relations, rows=self.accum == 'stack', cols=True
            ).with_value(weight)

        key = (
            'gcmc',
            self.num_relations,
            self.accum,
            self.normalization,
            dtype,
        )
        return derive(adjacency, key, build, degree)

    def __repr__(self) -> str:
        return (
            f'GCMCConv({self.in_channels}, {self.out_channels}, '
            f'num_relations={self.num_relations})'
        )
