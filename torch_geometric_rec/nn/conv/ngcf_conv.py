from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parameter import is_lazy
from torch_geometric.nn.inits import glorot
from torch_geometric.typing import Adj, Size

from torch_geometric_rec.ops import Adjacency, dropout, dropout_mask
from torch_geometric_rec.ops.bi_interaction import bi_interaction
from torch_geometric_rec.ops.checks import check_choice, check_rate
from torch_geometric_rec.ops.dense import matmul
from torch_geometric_rec.ops.matrix import working_dtype

from .fused import FusedConv
from .inputs import (
    Features,
    check_channels,
    checked_targets,
    graph_size,
    input_weight,
    materialize,
    require_targets,
    shared_channels,
)
from .norm import POWERS, Degree, propagation, tap_own

# The normalisation and the self-loops of each variant.
_DEFAULTS = {'code': ('left', 'before'), 'paper': ('symmetric', 'none')}
_MIN_FUSED_SIZE = 2**18


class NGCFConv(FusedConv):
    r"""The embedding propagation layer from `"Neural Graph Collaborative
    Filtering" <https://arxiv.org/abs/1905.08108>`_.

    With :math:`\mathbf{G} = \mathbf{S} \mathbf{X}` and the leaky ReLU
    :math:`\sigma`, the authors' code, which gave the published figures,
    computes

    .. math::
        \mathbf{X}^{\prime} = \sigma(\mathbf{G} \mathbf{W}_1 + \mathbf{b}_1) +
        \sigma((\mathbf{G} \odot \mathbf{X}) \mathbf{W}_2 + \mathbf{b}_2),
        \qquad \mathbf{S} = (\mathbf{D} + \mathbf{I})^{-1}
        (\mathbf{A} + \mathbf{I})

    and the paper's equations say

    .. math::
        \mathbf{X}^{\prime} = \sigma((\mathbf{G} + \mathbf{X}) \mathbf{W}_1 +
        (\mathbf{G} \odot \mathbf{X}) \mathbf{W}_2), \qquad
        \mathbf{S} = \mathbf{D}^{-1/2} \mathbf{A} \mathbf{D}^{-1/2}.

    Args:
        in_channels (int): Size of each input sample, or :obj:`-1` to derive
            it from the first input. Sources and targets share it.
        out_channels (int): Size of each output sample.
        variant (str, optional): :obj:`"code"` or :obj:`"paper"`. It also sets
            the defaults of the next two options and of :obj:`bias`.
            (default: :obj:`"code"`)
        normalization (str, optional): That of :math:`\mathbf{S}`:
            :obj:`"left"`, :obj:`"symmetric"` or :obj:`"none"`.
        self_loops (str or bool, optional): Whether :math:`\mathbf{S}` gets them
            :obj:`"before"` it is normalised, :obj:`"after"`, or has
            :obj:`"none"`. As in :class:`LRGCCFConv`, :obj:`True` is the first
            and :obj:`False` the last.
        negative_slope (float, optional): That of the leaky ReLU.
            (default: :obj:`0.2`)
        dropout (float, optional): Message dropout, applied to the output.
            (default: :obj:`0.0`)
        bias (bool, optional): Whether to learn the biases.
        **kwargs (optional): Additional arguments of
            :class:`torch_geometric.nn.conv.MessagePassing`.

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F_{in})` or a pair of
          them, edge indices :math:`(2, |\mathcal{E}|)`, edge weights
          :math:`(|\mathcal{E}|)` *(optional)*
        - **output:** node features :math:`(|\mathcal{V}_t|, F_{out})`

    Example:
        .. code-block:: python

            user, item = torch.randn(2, 16), torch.randn(3, 16)
            user_to_item = torch.tensor([[0, 0, 1], [0, 1, 1]])
            out = NGCFConv(16, 32)((user, item), user_to_item)  # [3, 32]
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        variant: str = 'code',
        normalization: str | None = None,
        self_loops: str | bool | None = None,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        bias: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.variant = check_choice(variant, _DEFAULTS, 'variant')
        usual_normalization, usual_loops = _DEFAULTS[variant]
        self.normalization = check_choice(
            usual_normalization if normalization is None else normalization,
            POWERS,
            'normalization',
        )
        if isinstance(self_loops, bool):
            self_loops = 'before' if self_loops else 'none'
        self.self_loops = check_choice(
            usual_loops if self_loops is None else self_loops,
            ('before', 'after', 'none'),
            'self_loops',
        )
        self.negative_slope = negative_slope
        self.dropout = check_rate(dropout)

        width = shared_channels(in_channels)
        self.weight_sum = input_weight(width, out_channels)
        self.weight_product = input_weight(width, out_channels)
        if variant == 'code' if bias is None else bias:
            self.bias = Parameter(torch.empty(2, 1, out_channels))
        else:
            self.register_parameter('bias', None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if not is_lazy(self.weight_sum):
            glorot(self.weight_sum)
            glorot(self.weight_product)
        glorot(self.bias)

    def forward(
        self,
        x: Features,
        edge_index: Adj | Adjacency,
        edge_weight: Tensor | None = None,
        size: Size = None,
        degree: Degree = None,
        targets: Tensor | None = None,
        loop_weight: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the forward pass. See :ref:`call-arguments`.
        :obj:`loop_weight` scales each target's self-loop in
        :math:`\mathbf{S}`, which node dropout needs.
        """
        size = graph_size(x, size)
        require_targets(size, edge_index)
        adjacency = Adjacency.of(edge_index, size, edge_weight=edge_weight)
        targets = checked_targets(targets, adjacency.size[1])
        x, own = tap_own(x, targets)
        if materialize(self.weight_sum, own, self.out_channels):
            materialize(self.weight_product, own, self.out_channels)
            self.reset_parameters()
        check_channels(own, self.weight_sum.size(0))
        neighbors = propagation(
            adjacency,
            x,
            self.normalization,
            self.self_loops,
            degree,
            loop_weight,
        ).apply(self, x, targets)

        if self._fuses(neighbors, own):
            return self._combine_fused(neighbors, own)
        out = self._combine(neighbors, own)
        return dropout(out, self.dropout, self.training)

    def _combine(self, neighbors: Tensor, own: Tensor) -> Tensor:
        paper = self.variant == 'paper'
        bias = (None, None) if self.bias is None else self.bias.flatten(1)
        first = neighbors + own if paper else neighbors
        first = matmul(first, self.weight_sum, bias[0])
        second = matmul(neighbors * own, self.weight_product, bias[1])
        if paper:
            return self._activate(first + second)
        return self._activate(first).add_(self._activate(second))

    def _activate(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self.negative_slope)

    def _fuses(self, neighbors: Tensor, own: Tensor) -> bool:
        return (
            not torch.compiler.is_compiling()
            and self.variant == 'code'
            and own.numel() >= _MIN_FUSED_SIZE
            and own.is_cpu
            and own.dim() == neighbors.dim() == 2
            and own.dtype == neighbors.dtype == working_dtype(own.dtype)
            and not torch.is_autocast_enabled('cpu')
        )

    def _combine_fused(self, neighbors: Tensor, own: Tensor) -> Tensor:
        shape = (len(own), self.out_channels)
        p = self.dropout if self.training else 0
        if p:
            keep = dropout_mask(shape, p, own.device)
        else:
            keep = own.new_ones(shape, dtype=torch.bool)
        bias = own.new_zeros(2, shape[1]) if self.bias is None else self.bias
        weights = torch.stack([self.weight_sum, self.weight_product])
        rest = (bias.flatten(1), self.negative_slope, keep, 1 / (1 - p))
        return bi_interaction(neighbors, own, weights, *rest)
