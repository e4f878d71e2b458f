from typing import Any, Optional

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing

from torch_geometric_rec.ops import spmm
from torch_geometric_rec.ops.matrix import SparseMatrix
from torch_geometric_rec.ops.rows import take_rows


class FusedConv(MessagePassing):
    r"""The base of the five layers, each of which is a weighted sum of
    messages between dense products. It picks the path for that sum.
    """

    SUPPORTS_FUSED_EDGE_INDEX = True

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault('aggr', 'add')
        name = self.__class__.__name__
        supported = {
            'aggr': ('add', 'sum'),
            'flow': ('source_to_target',),
            'node_dim': (-2,),
        }
        for option, values in supported.items():
            if option in kwargs and kwargs[option] not in values:
                raise ValueError(
                    f'{name} does not support {option}={kwargs[option]!r}. '
                    f'Use {values[0]!r}'
                )
        super().__init__(**kwargs)

    def sum_messages(
        self, matrix: SparseMatrix, x: Tensor, rows: Tensor | None = None
    ) -> Tensor:
        r"""Returns :obj:`matrix @ x`, or only the given rows of it."""
        size = (matrix.shape[1], matrix.shape[0])
        if self._needs_messages():
            edge_index = torch.stack([matrix.col, matrix.row]).long()
            # propagate_type: (x: Tensor, matrix: SparseMatrix)
            out = self.propagate(edge_index, x=x, matrix=matrix, size=size)
            return take_rows(out, rows)
        if rows is not None:
            matrix = matrix.select_rows(rows)
            size = (size[0], matrix.shape[0])
        if not self._has_fused_hooks():
            return self.update(self.message_and_aggregate(None, x, matrix))
        # Only hooks need `propagate`, which fuses on a sorted `EdgeIndex`.
        order = matrix.csr().order
        edge_index = EdgeIndex(
            torch.stack([matrix.col, matrix.row]).long()[:, order],
            sparse_size=size,
            sort_order='col',
        )
        return self.propagate(edge_index, x=x, matrix=matrix, size=size)

    def message(self, x_j: Tensor, matrix: SparseMatrix) -> Tensor:
        if matrix.value is None:
            return x_j
        return matrix.value.to(x_j.dtype).unsqueeze(-1) * x_j

    def message_and_aggregate(
        self, edge_index: Optional[Tensor], x: Tensor, matrix: SparseMatrix
    ) -> Tensor:
        if x.dim() == 2:
            return spmm(matrix, x)
        x = x.movedim(-2, 0)  # Batch dimensions ride along as channels.
        out = spmm(matrix, x.flatten(1))
        return out.unflatten(1, x.shape[1:]).movedim(0, -2)

    def explain_message(
        self, inputs: Tensor, dim_size: Optional[int]
    ) -> Tensor:
        # Self-loops follow the caller's edges. PyG would take the caller's own
        # loops for them.
        mask = self._edge_mask
        if mask is None or inputs.size(-2) != len(mask) + (dim_size or 0):
            return super().explain_message(inputs, dim_size)
        edges, loops = inputs.tensor_split([len(mask)], dim=-2)
        return torch.cat([super().explain_message(edges, dim_size), loops], -2)

    def _needs_messages(self) -> bool:
        return (
            not self.fuse
            or bool(self.explain)
            or type(self).message is not FusedConv.message
            or len(self._message_forward_pre_hooks) > 0
            or len(self._message_forward_hooks) > 0
            or len(self._aggregate_forward_pre_hooks) > 0
            or len(self._aggregate_forward_hooks) > 0
        )

    def _has_fused_hooks(self) -> bool:
        return not torch.compiler.is_compiling() and bool(
            self._propagate_forward_pre_hooks
            or self._propagate_forward_hooks
            or self._message_and_aggregate_forward_pre_hooks
            or self._message_and_aggregate_forward_hooks
        )

    # Lazy weights that are raw parameters save and load as `Linear`'s do.

    def _save_to_state_dict(
        self, destination: dict, prefix: str, keep_vars: bool
    ) -> None:
        lazy = any(is_lazy(param) for param in self.parameters(recurse=False))
        super()._save_to_state_dict(destination, prefix, keep_vars or lazy)

    def _load_from_state_dict(
        self, state_dict: dict, prefix: str, *args: Any
    ) -> None:
        for name, param in self.named_parameters(recurse=False):
            saved = state_dict.get(prefix + name)
            if is_lazy(param) and saved is not None and not is_lazy(saved):
                param.materialize(saved.shape)
        super()._load_from_state_dict(state_dict, prefix, *args)
