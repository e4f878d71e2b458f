from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.nn.inits import reset
from torch_geometric.typing import Adj, Size

from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_count

from .fused import FusedConv
from .inputs import (
    Features,
    checked_targets,
    graph_size,
    require_targets,
    shared_channels,
)
from .norm import Degree, own_features, propagation, tap_own


class LRGCCFConv(FusedConv):
    r"""The linear graph convolution from `"Revisiting Graph based
    Collaborative Filtering: A Linear Residual Graph Convolutional Network
    Approach" <https://arxiv.org/abs/2001.10167>`_.

    .. math::
        \mathbf{X}^{k+1} = \mathbf{S} \mathbf{X}^k \mathbf{W}^k, \qquad
        \mathbf{S} = (\mathbf{D} + \mathbf{I})^{-1/2} (\mathbf{A} + \mathbf{I})
        (\mathbf{D} + \mathbf{I})^{-1/2}

    Args:
        in_channels (int, optional): Size of each input sample, or :obj:`-1`
            to derive it from the first input. The layer has the weights
            :math:`\mathbf{W}^k` only if it is given channels.
        out_channels (int, optional): Size of the output of each hop.
        num_layers (int, optional): The number of hops :math:`K`. A call with
            :obj:`(x_src, x_dst)` can make only one. (default: :obj:`1`)
        residual (bool, optional): Whether to return
            :math:`\mathbf{X}^0 \Vert \ldots \Vert \mathbf{X}^K`, whose dot
            products are the paper's residual score, in place of
            :math:`\mathbf{X}^K`. (default: :obj:`False`)
        self_loops (bool, optional): If :obj:`False`, uses LightGCN's
            :math:`\mathbf{S} = \mathbf{D}^{-1/2} \mathbf{A}
            \mathbf{D}^{-1/2}`. (default: :obj:`True`)
        **kwargs (optional): Additional arguments of
            :class:`torch_geometric.nn.conv.MessagePassing`.

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F_{in})` or a pair of
          them, edge indices :math:`(2, |\mathcal{E}|)`, edge weights
          :math:`(|\mathcal{E}|)` *(optional)*
        - **output:** :math:`(|\mathcal{V}_t|, F_{out})`, or
          :math:`(|\mathcal{V}_t|, F_{in} + K F_{out})` if :obj:`residual`

    Example:
        .. code-block:: python

            conv = LRGCCFConv(num_layers=2, residual=True)
            edge_index = torch.tensor([[0, 2, 1, 2], [2, 0, 2, 1]])
            out = conv(torch.randn(3, 16), edge_index)  # [3, 48]
    """

    def __init__(
        self,
        in_channels: int | None = None,
        out_channels: int | None = None,
        num_layers: int = 1,
        residual: bool = False,
        self_loops: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if (in_channels is None) != (out_channels is None):
            raise ValueError(
                "Give both 'in_channels' and 'out_channels', or neither"
            )
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.num_layers = check_count(num_layers, 'num_layers')
        self.residual = residual
        self.self_loops = self_loops
        self.lins = torch.nn.ModuleList(
            Linear(
                out_channels if hop else shared_channels(in_channels),
                out_channels,
                bias=False,
                weight_initializer='glorot',
            )
            for hop in range(0 if in_channels is None else num_layers)
        )

    def reset_parameters(self) -> None:
        super().reset_parameters()
        reset(self.lins)

    def forward(
        self,
        x: Features,
        edge_index: Adj | Adjacency,
        edge_weight: Tensor | None = None,
        size: Size = None,
        degree: Degree = None,
        targets: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the forward pass. See :ref:`call-arguments`."""
        outs = self.hops(
            x,
            edge_index,
            edge_weight,
            size,
            degree,
            targets,
            keep=self.residual,
        )
        return torch.cat(outs, dim=-1) if len(outs) > 1 else outs[0]

    def hops(
        self,
        x: Features,
        edge_index: Adj | Adjacency,
        edge_weight: Tensor | None = None,
        size: Size = None,
        degree: Degree = None,
        targets: Tensor | None = None,
        keep: bool = True,
        only: int | None = None,
    ) -> list[Tensor]:
        r"""The list :math:`\mathbf{X}^0, \ldots, \mathbf{X}^K`, or unless
        :obj:`keep` its last entry. :obj:`only` makes that one hop alone.
        """
        hops = range(self.num_layers) if only is None else [only]
        if isinstance(x, (tuple, list)) and len(hops) > 1:
            raise ValueError(
                f'A call with (x_src, x_dst) makes one hop, but num_layers='
                f'{self.num_layers}. Use one node set with both directions'
            )
        size = graph_size(x, size)
        require_targets(size, edge_index)
        adjacency = Adjacency.of(edge_index, size, edge_weight=edge_weight)
        targets = checked_targets(targets, adjacency.size[1])
        loops = 'before' if self.self_loops else 'none'
        step = propagation(adjacency, x, 'symmetric', loops, degree)

        if len(hops) == 0:
            return [own_features(x, targets)]
        outs = []
        for hop in hops:
            if keep:
                x, own = tap_own(x, targets)
                outs.append(own)
            x = step.apply(self, x, targets if hop == hops[-1] else None)
            if len(self.lins) > 0:
                x = self.lins[hop](x)
        assert isinstance(x, Tensor)
        return [*outs, x]

    def __repr__(self) -> str:
        channels = ''
        if self.in_channels is not None:
            channels = f'{self.in_channels}, {self.out_channels}, '
        return f'LRGCCFConv({channels}num_layers={self.num_layers})'
