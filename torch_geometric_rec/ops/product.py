"""The sparse product and the pair scores. Each is the other's gradient."""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .adjacency import Adjacency
from .allocator import expect_blocks
from .balance import empty_rows
from .jit import opaque
from .matrix import Csr, SparseMatrix, working_dtype

# Below this many edges times channels, a row per edge costs less than sorting.
_MIN_FUSED_WORK = 2**14


@opaque(lambda ptr, col, value, x: x.new_empty(ptr.size(0) - 1, x.size(1)))
def csr_product(
    ptr: Tensor, col: Tensor, value: Tensor | None, x: Tensor
) -> Tensor:
    if x.numel() == 0 or col.numel() == 0:
        return x.new_zeros(ptr.size(0) - 1, x.size(1))
    expect_blocks((ptr.size(0) - 1) * x.size(1) * x.element_size())
    before, after = empty_rows(ptr, x.size(1))
    offsets = ptr
    if before or after:
        offsets = torch.cat(
            [ptr[:1].expand(before), ptr, ptr[-1:].expand(after)]
        )
    # Detached and contiguous, or `embedding_bag` leaves its fast path.
    out = F.embedding_bag(
        col,
        x.detach().contiguous(),
        offsets,
        mode='sum',
        per_sample_weights=None if value is None else value.to(x.dtype),
        include_last_offset=True,
    )
    return out[before : len(out) - after].detach() if before or after else out


@opaque(lambda ptr, col, order, left, right: left.new_empty(col.shape))
def csr_dot(
    ptr: Tensor, col: Tensor, order: Tensor, left: Tensor, right: Tensor
) -> Tensor:
    shape = (left.size(0), right.size(0))
    out = left.new_zeros(col.shape)
    if out.numel() == 0 or left.size(1) == 0:
        return out
    left, right = left.detach().contiguous(), right.detach().contiguous()
    with torch.autocast(left.device.type, enabled=False):
        if col.numel() > shape[0] * shape[1]:
            # `sampled_addmm` refuses this, and the dense product is smaller.
            scores = (left @ right.T)[torch.repeat_interleave(ptr.diff()), col]
        else:
            with warnings.catch_warnings():
                warnings.filterwarnings('ignore', 'Sparse (CSR|invariant)')
                mask = torch.sparse_csr_tensor(
                    ptr, col, out, shape, check_invariants=False
                )
            scores = torch.sparse.sampled_addmm(mask, left, right.T).values()
    return out.scatter_(0, order.long(), scores)


def _with_value(csr: Csr, value: Tensor) -> Csr:
    value = value.detach().index_select(0, csr.order)
    return Csr(csr.ptr, csr.col, csr.order, value)


class _Product(torch.autograd.Function):
    # `value` carries the gradient; the kernel reads its copy inside `rows`.
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, value: Tensor | None, rows: Csr, cols: Csr
    ) -> Tensor:
        ctx.rows, ctx.cols = rows, cols
        learns_value = value is not None and value.requires_grad
        ctx.save_for_backward(*((x, value) if learns_value else (None, None)))
        return csr_product(rows.ptr, rows.col, rows.value, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        x, value = ctx.saved_tensors
        grad_x = grad_value = None
        if ctx.needs_input_grad[0]:
            grad_x = _Product.apply(grad, value, ctx.cols, ctx.rows)
        if value is not None:
            grad_value = _Dot.apply(grad, x, ctx.rows, ctx.cols).to(value.dtype)
        return grad_x, grad_value, None, None


class _Dot(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, left: Tensor, right: Tensor, rows: Csr, cols: Csr
    ) -> Tensor:
        ctx.rows, ctx.cols = rows, cols
        ctx.save_for_backward(left, right)
        return csr_dot(rows.ptr, rows.col, rows.order, left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        left, right = ctx.saved_tensors
        grad = grad.contiguous()
        rows, cols = _with_value(ctx.rows, grad), _with_value(ctx.cols, grad)
        grad_left = grad_right = None
        if ctx.needs_input_grad[0]:
            grad_left = _Product.apply(right, grad, rows, cols)
        if ctx.needs_input_grad[1]:
            grad_right = _Product.apply(left, grad, cols, rows)
        return grad_left, grad_right, None, None


def _needs_grad(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(
        [tensor is not None and tensor.requires_grad for tensor in tensors]
    )


def _is_tiny(num_edges: int, x: Tensor) -> bool:
    # On a GPU, a scatter would give up the fixed order of each sum.
    return num_edges * max(x.size(1), 16) < _MIN_FUSED_WORK and x.is_cpu


def _check_features(x: Tensor, num_rows: int, name: str) -> None:
    if not x.is_floating_point():
        raise TypeError(f"'{name}' must hold floats (got {x.dtype})")
    if x.dim() != 2 or x.size(0) != num_rows:
        raise ValueError(
            f"'{name}' must have shape [{num_rows}, num_channels] to match the "
            f'graph (got {list(x.shape)})'
        )


def spmm(adjacency: Adjacency | SparseMatrix, x: Tensor) -> Tensor:
    r"""Sums weighted source features at each target,
    :math:`\mathbf{x}^{\prime}_i = \sum_{j \to i} e_{ji} \, \mathbf{x}_j`.

    Differentiable in the features and in the edge weights.

    Args:
        adjacency (Adjacency): The graph.
        x (torch.Tensor): Source features, :obj:`[num_sources, num_channels]`.
    """
    matrix = adjacency
    if isinstance(matrix, Adjacency):
        matrix = matrix.weighted_matrix()
    _check_features(x, matrix.shape[1], 'x')
    wide = x.to(working_dtype(x.dtype))
    if _is_tiny(len(matrix.row), x):
        messages = wide.index_select(0, matrix.col)
        if matrix.value is not None:
            messages = messages * matrix.value.to(wide.dtype).unsqueeze(1)
        out = wide.new_zeros(matrix.shape[0], x.size(1))
        return out.index_add_(0, matrix.row, messages).to(x.dtype)
    rows = matrix.csr()
    if _needs_grad(x, matrix.value):
        cols = rows if matrix.is_symmetric else matrix.csr(True)
        out = _Product.apply(wide, matrix.value, rows, cols)
    else:
        out = csr_product(rows.ptr, rows.col, rows.value, wide)
    return out.to(x.dtype)


def pair_dot(x_src: Tensor, x_dst: Tensor, pairs: Tensor | Adjacency) -> Tensor:
    r"""Returns :obj:`(x_src[pairs[0]] * x_dst[pairs[1]]).sum(-1)` without
    gathering a row per pair. Differentiable in both tables.

    Args:
        x_src (torch.Tensor): The rows that :obj:`pairs[0]` refers to.
        x_dst (torch.Tensor): The rows that :obj:`pairs[1]` refers to.
        pairs (torch.Tensor or Adjacency): The pairs, :obj:`[2, num_pairs]`.
            Pass an :class:`Adjacency` to sort them only once.
    """
    if not isinstance(pairs, Adjacency):
        pairs = Adjacency(pairs, (x_src.size(0), x_dst.size(0)))
    _check_features(x_src, pairs.size[0], 'x_src')
    _check_features(x_dst, pairs.size[1], 'x_dst')
    if x_src.size(1) != x_dst.size(1):
        raise ValueError(
            f'Both sides need the same number of channels '
            f'(got {x_src.size(1)} and {x_dst.size(1)})'
        )
    dtype = torch.promote_types(x_src.dtype, x_dst.dtype)
    left, right = x_src.to(working_dtype(dtype)), x_dst.to(working_dtype(dtype))
    if _is_tiny(pairs.num_edges, left):
        ends = left.index_select(0, pairs.src), right.index_select(0, pairs.dst)
        return torch.mul(*ends).sum(dim=1).to(dtype)
    if left is right:  # `torch.compile` refuses one tensor as two inputs.
        right = right.view_as(right)
    rows = pairs.matrix().csr(transpose=True)
    if _needs_grad(left, right):
        out = _Dot.apply(left, right, rows, pairs.matrix().csr())
    else:
        out = csr_dot(rows.ptr, rows.col, rows.order, left, right)
    return out.to(dtype)
