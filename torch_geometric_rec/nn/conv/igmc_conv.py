import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parameter import is_lazy
from torch_geometric.typing import Adj, Size

from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_positive
from torch_geometric_rec.ops.dense import matmul
from torch_geometric_rec.ops.matrix import SparseMatrix, working_dtype
from torch_geometric_rec.ops.rows import take_rows
from torch_geometric_rec.ops.typed_product import typed_product

from .fused import FusedConv
from .inputs import (
    Features,
    as_pair,
    check_channels,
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

_MIN_RECOMPUTED_ROWS = 512


class IGMCConv(FusedConv):
    r"""The relational graph convolution from `"Inductive Matrix Completion
    Based on Graph Neural Networks" <https://arxiv.org/abs/1904.12058>`_.

    .. math::
        \mathbf{x}^{\prime}_i = \mathbf{x}_i \mathbf{W}_0 + \sum_r
        \sum_{j \in \mathcal{N}_r(i)} \mathbf{x}_j \mathbf{W}_r + \mathbf{b},
        \qquad \mathbf{W}_r = \sum_s a_{rs} \mathbf{V}_s

    The plain sum and the initial values follow the authors' code, which gave
    the published figures. There is no activation. As in
    :class:`~torch_geometric.nn.conv.RGCNConv`, :obj:`x=None` or integers
    stand for one-hot node ids.

    Args:
        in_channels (int or tuple): Size of each input sample (the number of
            ids for one-hot input), or :obj:`-1` to derive it from the first
            input. A pair gives the source's and the target's.
        out_channels (int): Size of each output sample.
        num_relations (int): The number of rating levels.
        num_bases (int, optional): The number of bases :math:`\mathbf{V}_s`.
            (default: :obj:`4`)
        aggr (str, optional): :obj:`"add"`, or :obj:`"mean"` for the paper's
            mean within each relation. (default: :obj:`"add"`)
        root_weight (bool, optional): Whether to add
            :math:`\mathbf{x}_i \mathbf{W}_0`. (default: :obj:`True`)
        bias (bool, optional): Whether to learn :math:`\mathbf{b}`.
            (default: :obj:`True`)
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

            conv = IGMCConv(4, 32, num_relations=5)
            edge_index = torch.tensor([[0, 1], [1, 0]])
            rating_type = torch.tensor([2, 2])
            out = conv(torch.eye(4), edge_index, rating_type)  # [4, 32]
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        num_relations: int,
        num_bases: int = 4,
        aggr: str = 'add',
        root_weight: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        # A mean per relation is a weighted sum over all of them.
        super().__init__(aggr='add' if aggr == 'mean' else aggr, **kwargs)
        self.aggr = aggr
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.num_relations = check_positive(num_relations, 'num_relations')
        self.num_bases = check_positive(num_bases, 'num_bases')

        in_src, in_dst = as_pair(in_channels)
        self.weight = input_weight(in_src, num_bases * out_channels)
        self.comp = Parameter(torch.empty(num_relations, num_bases))
        self.root = input_weight(in_dst, out_channels) if root_weight else None
        self.bias = Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        lazy = is_lazy(self.weight)
        fan_in = self.num_bases * (1 if lazy else max(self.weight.size(0), 1))
        bound = 1 / math.sqrt(fan_in)
        for param in self.parameters():
            if not is_lazy(param):
                torch.nn.init.uniform_(param, -bound, bound)

    def relation_weights(self) -> Tensor:
        r"""All :math:`\mathbf{W}_r`, as
        :obj:`[num_relations, in_channels, out_channels]`.
        """
        return (self.comp @ self._bases().flatten(1)).unflatten(
            1, (-1, self.out_channels)
        )

    def adjacent_rating_penalty(self) -> Tensor:
        r"""The paper's regulariser ARR,
        :math:`\sum_r \Vert \mathbf{W}_{r+1} - \mathbf{W}_r \Vert_F^2`.
        """
        return self.relation_weights().diff(dim=0).square().sum()

    def forward(
        self,
        x: Features,
        edge_index: Adj | Adjacency,
        edge_type: Tensor | None = None,
        edge_weight: Tensor | None = None,
        size: Size = None,
        targets: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the forward pass. See :ref:`call-arguments`."""
        x_src, x_dst = as_pair(x)
        size = graph_size(x, size, allow_ids=True)
        if self.root is not None and x_dst is None and not is_one_hot(x_src):
            raise ValueError(
                "This layer needs target features in 'x', or root_weight=False"
            )
        width = self.num_bases * self.out_channels
        if materialize(self.weight, x_src, width) | materialize(
            self.root, x_dst, self.out_channels
        ):
            self.reset_parameters()
        size = one_hot_size(x, edge_index, size, self.weight, self.root)
        require_targets(size, edge_index)
        adjacency = Adjacency.of(
            edge_index, size, edge_type, edge_weight, typed=True
        )
        targets = checked_targets(targets, adjacency.size[1])

        out = self._sum_neighbors(x_src, adjacency, targets)
        if (
            self.root is not None
            and x_dst is not None
            and not is_one_hot(x_dst)
        ):
            check_channels(x_dst, self.root.size(0))
            return out + matmul(take_rows(x_dst, targets), self.root, self.bias)
        if self.root is not None:
            out = out + take_rows(project(x_dst, self.root), targets)
        return out if self.bias is None else out + self.bias.to(out.dtype)

    def _bases(self) -> Tensor:
        return self.weight.unflatten(1, (self.num_bases, -1)).transpose(0, 1)

    def _sum_neighbors(
        self, x: Tensor | None, adjacency: Adjacency, targets: Tensor | None
    ) -> Tensor:
        num_relations = self.num_relations
        # A row per node and relation would be mostly zeros.
        if num_relations > 4 * self.num_bases:
            return self._sum_by_basis(x, adjacency, targets)
        # Pass messages at the narrower of the two widths.
        if x is None or is_one_hot(x) or x.size(-1) > self.out_channels:
            weight = self.relation_weights().transpose(0, 1).flatten(1)
            table = project(x, weight).unflatten(-1, (num_relations, -1))
            matrix = self._matrix(adjacency, rows=False)
            return self.sum_messages(matrix, table.flatten(-3, -2), targets)
        check_channels(x, self.weight.size(0))
        matrix = self._matrix(adjacency, rows=True)
        if targets is None and self._recomputes(x, matrix):
            by_source = self._matrix(adjacency, rows=False)
            return typed_product(x, self.relation_weights(), matrix, by_source)
        out = self.sum_messages(matrix, x, typed_rows(targets, num_relations))
        out = out.unflatten(-2, (-1, num_relations)).flatten(-2)
        return matmul(out, self.relation_weights().flatten(0, 1))

    def _recomputes(self, x: Tensor, matrix: SparseMatrix) -> bool:
        """Whether the sums per relation need not be kept for the gradient."""
        return (
            x.requires_grad
            and x.dim() == 2
            and len(x) >= _MIN_RECOMPUTED_ROWS
            and not (matrix.value is not None and matrix.value.requires_grad)
            and not torch.compiler.is_compiling()
            and not torch.is_autocast_enabled(x.device.type)
            and not (self._needs_messages() or self._has_fused_hooks())
            and type(self).update is FusedConv.update
        )

    def _sum_by_basis(
        self, x: Tensor | None, adjacency: Adjacency, targets: Tensor | None
    ) -> Tensor:
        weight = self.comp.T.index_select(1, adjacency.types(len(self.comp)))
        edge_weight = self._edge_weight(adjacency)
        if edge_weight is not None:
            weight = weight * edge_weight
        tables = project(x, self.weight).chunk(self.num_bases, dim=-1)
        matrix = adjacency.matrix()
        outs = [
            self.sum_messages(matrix.with_value(value), table, targets)
            for value, table in zip(weight.unbind(), tables)
        ]
        return sum(outs[1:], outs[0])

    def _edge_weight(self, adjacency: Adjacency) -> Tensor | None:
        weight = adjacency.edge_weight
        if self.aggr != 'mean':
            return weight
        matrix = adjacency.typed_matrix(self.num_relations, True, False)
        count = matrix.csr().ptr.diff().index_select(0, matrix.row)
        share = count.to(working_dtype(self.comp.dtype)).reciprocal()
        return share if weight is None else weight * share

    def _matrix(self, adjacency: Adjacency, rows: bool) -> SparseMatrix:
        return adjacency.memo(
            ('igmc', self.num_relations, rows, self.aggr, self.comp.dtype),
            lambda: adjacency.typed_matrix(
                self.num_relations, rows, not rows
            ).with_value(self._edge_weight(adjacency)),
        )

    def __repr__(self) -> str:
        return (
            f'IGMCConv({self.in_channels}, {self.out_channels}, '
            f'num_relations={self.num_relations})'
        )
