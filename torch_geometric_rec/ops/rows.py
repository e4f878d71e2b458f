"""Row by row steps that take longer in plain torch than sparse products do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .matrix import working_dtype

_MIN_HUGE_PAGE_BYTES = 2**25


def _zeros(shape: torch.Size, like: Tensor) -> Tensor:
    num_bytes = shape.numel() * like.element_size()
    if not like.is_cpu or num_bytes < _MIN_HUGE_PAGE_BYTES:
        return like.new_zeros(shape)
    # NumPy asks for huge pages, which spares most of the page faults.
    memory = torch.from_numpy(np.empty(num_bytes, np.uint8))
    return memory.view(like.dtype).view(shape).zero_()


class _TakeRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor) -> Tensor:
        ctx.save_for_backward(index)
        ctx.shape = x.shape
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        index = ctx.saved_tensors[0].long()
        return _zeros(ctx.shape, grad).index_add_(
            0, index, grad.contiguous()
        ), None


def take_rows(x: Tensor, rows: Tensor | None) -> Tensor:
    """The given rows of ``x``, or all of them for ``None``."""
    if rows is None:
        return x
    if x.dim() != 2 or torch.compiler.is_compiling():
        return x.index_select(-2, rows)
    return _TakeRows.apply(x, rows)


class _TapRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(index)
        return x.view_as(x), x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor, by_row: Tensor) -> tuple[Tensor, None]:
        add = grad.index_add if torch.is_grad_enabled() else grad.index_add_
        return add(0, ctx.saved_tensors[0].long(), by_row.contiguous()), None


def tap_rows(x: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
    """``x`` and :func:`take_rows` of it. The rows' gradient is added in place
    to that of the ``x`` returned, so that must go straight into a product.
    """
    if rows is None or x.dim() != 2 or torch.compiler.is_compiling():
        return x, take_rows(x, rows)
    return _TapRows.apply(x, rows)


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        norm = torch.linalg.vector_norm(x, dim=1, keepdim=True)
        scale = norm.reciprocal().masked_fill_(norm < 1e-12, 0)
        out = x * scale
        ctx.save_for_backward(out, scale)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        out, scale = ctx.saved_tensors
        product = grad * out
        along = product.sum(dim=1, keepdim=True)
        return torch.addcmul(grad, out, along, value=-1, out=product).mul_(
            scale
        )


def unit_rows(x: Tensor) -> Tensor:
    """Scales rows to unit length. Zero rows stay zero and get no gradient."""
    # In float16 the threshold would be zero, and the scale could overflow.
    return _UnitRows.apply(x.to(working_dtype(x.dtype))).to(x.dtype)


class _SquaredNorms(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return torch.linalg.vector_norm(x, dim=1).square()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return ctx.saved_tensors[0] * (2 * grad).unsqueeze(1)


def squared_norms(x: Tensor) -> Tensor:
    """``x.square().sum(dim=1)``, in one pass each way."""
    return _SquaredNorms.apply(x)


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        out = x.mul(2).sigmoid_().mul_(2).sub_(1)
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(grad, ctx.saved_tensors[0])


def tanh(x: Tensor) -> Tensor:
    """Through the sigmoid, which on a CPU can be nine times as fast."""
    if x.is_cpu and x.dtype == torch.float32 and x.numel() >= 2**16:
        return x.tanh() if torch.compiler.is_compiling() else _Tanh.apply(x)
    return x.tanh()
