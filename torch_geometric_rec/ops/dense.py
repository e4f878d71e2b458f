"""Dense steps that take longer in plain torch than the sparse products do."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .matrix import working_dtype

# MKL leaves AVX-512 unused on AMD processors; oneDNN does not.
_PREFER_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == 'AVX512'
)
# oneDNN compiles a kernel for each new shape. That pays for a large product,
# or for a smaller one whose round number of rows is likely to come again.
ROUND_ROWS = 512
_MIN_WORK, _MIN_WORK_IF_ROUND = 2**27, 2**24
_MIN_HUGE_PAGE_BYTES = 2**24
_MIN_SPARSE_GRADIENT = 2**18


def matmul(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``x @ weight + bias``, for an ``x`` with many rows."""
    if (
        _PREFER_ONEDNN
        and not torch.compiler.is_compiling()
        and x.is_cpu
        and x.dim() == 2
        and x.dtype == weight.dtype == torch.float32
        and x.numel() * weight.size(1)
        >= (_MIN_WORK if x.size(0) % ROUND_ROWS else _MIN_WORK_IF_ROUND)
        and x.size(0) >= weight.size(1) >= 16
    ):
        # A 1x1 convolution is torch's public way to oneDNN's matrix product.
        image = x.contiguous()[None, None].permute(0, 3, 1, 2)
        out = F.conv2d(image, weight.T[:, :, None, None].contiguous(), bias)
        return out.permute(0, 2, 3, 1).reshape(x.size(0), -1)
    return F.linear(x, weight.T, bias)


def dot_scores(query: Tensor, key: Tensor) -> Tensor:
    """All dot products, ``[len(key), len(query)]``, in full precision."""
    dtype = working_dtype(torch.promote_types(query.dtype, key.dtype))
    with torch.autocast(key.device.type, enabled=False):
        return matmul(key.to(dtype), query.to(dtype).T)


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


def take_rows(x: Tensor, rows: Tensor | None, reused: bool = False) -> Tensor:
    """The given rows of ``x``, or all of them for ``None``.

    Set ``reused`` if ``x`` also gets a dense gradient from elsewhere. This one
    is then sparse, and autograd adds it to the other in place.
    """
    if rows is None:
        return x
    if x.dim() != 2 or torch.compiler.is_compiling():
        return x.index_select(-2, rows)
    if reused and x.numel() >= _MIN_SPARSE_GRADIENT:
        return F.embedding(rows, x, sparse=True)
    return _TakeRows.apply(x, rows)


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
    return _UnitRows.apply(x)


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
