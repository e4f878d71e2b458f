"""Dense products of tall matrices."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

from .allocator import expect_blocks
from .matrix import working_dtype

# MKL leaves AVX-512 unused on AMD processors; oneDNN does not.
_PREFER_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == 'AVX512'
)
# oneDNN compiles a kernel for each new shape. That pays for a large product,
# or for a smaller one whose round number of rows is likely to come again.
ROUND_ROWS = 512
_MIN_WORK, _MIN_REPEATED_WORK = 2**27, 2**23
# A 1x1 convolution is torch's public way to oneDNN's matrix product. Dilating
# it changes nothing, but makes torch choose oneDNN with one thread too.
_DILATION = (2, 1)


def _suits_onednn(x: Tensor, other: Tensor, repeats: bool) -> bool:
    repeats = repeats or x.size(0) % ROUND_ROWS == 0
    return (
        _PREFER_ONEDNN
        and not torch.compiler.is_compiling()
        and x.is_cpu
        and x.dim() == other.dim() == 2
        and x.dtype == other.dtype == torch.float32
        and x.numel() * other.size(1)
        >= (_MIN_REPEATED_WORK if repeats else _MIN_WORK)
        and x.size(0) >= other.size(1) >= 16
    )


def _image(x: Tensor) -> Tensor:
    return x.contiguous()[None, None].permute(0, 3, 1, 2)


def matmul(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, repeats: bool = False
) -> Tensor:
    """``x @ weight + bias``, for an ``x`` with many rows. Set ``repeats`` if
    the same shapes will come again.
    """
    if not _suits_onednn(x, weight, repeats):
        return F.linear(x, weight.T, bias)
    expect_blocks(4 * x.size(0) * weight.size(1))
    kernel = weight.T[:, :, None, None].contiguous()
    out = F.conv2d(_image(x), kernel, bias, dilation=_DILATION)
    return out.permute(0, 2, 3, 1).reshape(x.size(0), -1)


class _Inner(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        shape = (a.size(1), b.size(1), 1, 1)
        out = conv2d_weight(_image(b), shape, _image(a), dilation=_DILATION)
        return out.reshape(shape[:2]).clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        (a, b), needs = ctx.saved_tensors, ctx.needs_input_grad
        return (
            matmul(b, grad.T) if needs[0] else None,
            matmul(a, grad) if needs[1] else None,
        )


def inner(a: Tensor, b: Tensor) -> Tensor:
    """``a.T @ b``, for two matrices with many rows."""
    if _suits_onednn(a, b, False) and not torch.is_autocast_enabled('cpu'):
        return _Inner.apply(a, b)
    return a.T @ b


def dot_scores(query: Tensor, key: Tensor) -> Tensor:
    """All dot products, ``[len(key), len(query)]``, in full precision."""
    dtype = working_dtype(torch.promote_types(query.dtype, key.dtype))
    with torch.autocast(key.device.type, enabled=False):
        return matmul(key.to(dtype), query.to(dtype).T)
