from torch import Tensor
from torch_geometric.typing import Adj, Size

from torch_geometric_rec.ops import Adjacency, pair_dot
from torch_geometric_rec.ops.dense import inner, matmul
from torch_geometric_rec.ops.formats import merge_sizes
from torch_geometric_rec.ops.rows import take_rows

from .fused import FusedConv
from .inputs import Features, as_pair, checked_targets, graph_size


class SGNNConv(FusedConv):
    r"""The self-propagation operator from `"Self-Propagation Graph Neural
    Network for Recommendation" <https://doi.org/10.1109/TKDE.2021.3076772>`_.

    .. math::
        \mathbf{x}^{\prime}_i = \sum_j (\mathbf{f}_i^{\top} \mathbf{f}_j) \,
        \mathbf{x}_j

    Without :obj:`edge_index` the sum runs over all nodes and is computed in
    low rank, as :math:`\mathbf{F} (\mathbf{F}^{\top} \mathbf{X})`; no message
    exists then for hooks or masks to act on. With one, it runs over those
    edges only. The paper's scale and :math:`\tanh` belong to
    :class:`~torch_geometric_rec.nn.SGNN`.

    Args:
        **kwargs (optional): Additional arguments of
            :class:`torch_geometric.nn.conv.MessagePassing`.

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F)` or a pair of
          them, factors :math:`(|\mathcal{V}|, K)` or a pair of them, edge
          indices :math:`(2, |\mathcal{E}|)` *(optional)*, edge weights
          :math:`(|\mathcal{E}|)` *(optional)*
        - **output:** node features :math:`(|\mathcal{V}_t|, F)`

    Example:
        .. code-block:: python

            x, factors = torch.randn(100, 16), torch.randn(100, 4)
            out = SGNNConv()(x, factors)  # [100, 16]
    """

    def forward(
        self,
        x: Features,
        factors: Tensor | tuple[Tensor, Tensor],
        edge_index: Adj | Adjacency | None = None,
        edge_weight: Tensor | None = None,
        size: Size = None,
        targets: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the forward pass. See :ref:`call-arguments`."""
        x_src = as_pair(x)[0]
        f_src, f_dst = as_pair(factors)
        if any(
            [f is None or not f.is_floating_point() for f in (f_src, f_dst)]
        ):
            raise ValueError(
                "'factors' must hold floats for both sources and targets"
            )
        if f_src.dim() != 2 or f_src.shape[1:] != f_dst.shape[1:]:
            raise ValueError(
                f"'factors' must be matrices of one width "
                f'(got {list(f_src.shape)} and {list(f_dst.shape)})'
            )
        size = merge_sizes(graph_size(x, size), (f_src.size(0), f_dst.size(0)))
        targets = checked_targets(targets, f_dst.size(0))

        if edge_index is None:
            if edge_weight is not None:
                raise ValueError("'edge_weight' needs an 'edge_index'")
            summary, f_dst = inner(f_src, x_src), take_rows(f_dst, targets)
            return (
                matmul(f_dst, summary) if x_src.dim() == 2 else f_dst @ summary
            )

        adjacency = Adjacency.of(edge_index, size, edge_weight=edge_weight)
        weight = pair_dot(f_src, f_dst, adjacency)
        if adjacency.edge_weight is not None:
            weight = weight * adjacency.edge_weight
        matrix = adjacency.matrix().with_value(weight)
        return self.sum_messages(matrix, x_src, targets)
