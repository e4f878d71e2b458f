"""NGCF's dense step for large graphs on a CPU, which keeps a byte per entry."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .dense import ROUND_ROWS, inner, matmul
from .jit import numba_kernel

# Entries per block, so that what lies between two products stays in the cache.
_BLOCK_SIZE = 2**20


@numba_kernel
def _activate(
    a: np.ndarray, b: np.ndarray, code: np.ndarray, gains: np.ndarray, out: Any
) -> None:
    # `code` comes with the dropout mask in bit 0, and gains the two signs.
    zero, slope, scale = gains
    for i in range(len(out)):
        first, second, keep = a[i], b[i], code[i]
        total = first if first > 0 else first * slope
        total += second if second > 0 else second * slope
        out[i] = total * scale if keep else zero
        code[i] = keep + 2 * (first > 0) + 4 * (second > 0)


@numba_kernel
def _activate_backward(
    grad: np.ndarray, code: np.ndarray, gains: np.ndarray, a: Any, b: Any
) -> None:
    zero, slope, scale = gains
    for i in range(len(grad)):
        bits, value = code[i], grad[i] * scale
        value = value if bits & 1 else zero
        a[i] = value if bits & 2 else value * slope
        b[i] = value if bits & 4 else value * slope


def _flat(*tensors: Tensor) -> list[np.ndarray]:
    return [x.detach().contiguous().view(-1).numpy() for x in tensors]


def _blocks(x: Tensor) -> list[slice]:
    step = ROUND_ROWS * max(1, _BLOCK_SIZE // ROUND_ROWS // x.size(1))
    return [slice(start, start + step) for start in range(0, len(x), step)]


def _by_branch(grad: Tensor, code: Tensor, gains: Tensor) -> Tensor:
    """The gradients before the two activations."""
    out = grad.new_empty(2, *grad.shape)
    # It is linear in `grad`, which gives a form that can be differentiated.
    source = torch.ones_like(grad) if torch.is_grad_enabled() else grad
    _activate_backward(*_flat(source, code, gains, *out))
    return out if source is grad else out * grad


class _BiInteraction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        g: Tensor,
        x: Tensor,
        weights: Tensor,
        biases: Tensor,
        code: Tensor,
        gains: Tensor,
    ) -> Tensor:
        out = x.new_empty(code.shape)
        for rows in _blocks(x):
            a = matmul(g[rows], weights[0], biases[0])
            b = matmul(g[rows] * x[rows], weights[1], biases[1])
            _activate(*_flat(a, b, code[rows], gains, out[rows]))
        ctx.save_for_backward(g, x, weights, code, gains)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        g, x, weights, code, gains = ctx.saved_tensors
        by_weights, by_biases = torch.zeros_like(weights), grad.new_zeros(())
        # Autograd cannot follow `out=`, so a second derivative takes one block.
        whole = torch.is_grad_enabled()
        by_g, by_x = torch.empty_like(g), torch.empty_like(x)
        for rows in [slice(None)] if whole else _blocks(x):
            a, b = both = _by_branch(grad[rows], code[rows], gains)
            terms = inner(g[rows], a), inner(g[rows] * x[rows], b)
            by_weights += torch.stack(terms)
            by_biases = by_biases + both.sum(dim=1)
            a, b = matmul(a, weights[0].T), matmul(b, weights[1].T)
            if whole:
                by_g, by_x = a + b * x, b * g
            else:
                torch.addcmul(a, b, x[rows], out=by_g[rows])
                torch.mul(b, g[rows], out=by_x[rows])
        return by_g, by_x, by_weights, by_biases, None, None


def bi_interaction(
    g: Tensor,
    x: Tensor,
    weights: Tensor,
    biases: Tensor,
    slope: float,
    keep: Tensor,
    scale: float,
) -> Tensor:
    """``σ(g @ weights[0] + biases[0]) + σ((g * x) @ weights[1] + biases[1])``
    for the leaky ReLU, times ``keep * scale``. It overwrites the mask ``keep``.
    """
    gains = x.new_tensor([0, slope, scale])
    code = keep.view(torch.uint8)
    return _BiInteraction.apply(g, x, weights, biases, code, gains)
