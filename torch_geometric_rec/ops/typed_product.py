"""A relational convolution that keeps no row per node and relation."""

from typing import Any

import torch
from torch import Tensor

from .dense import inner, matmul
from .matrix import SparseMatrix
from .product import spmm


def _by_type(matrix: SparseMatrix, x: Tensor, num_types: int) -> Tensor:
    return spmm(matrix, x).view(-1, num_types * x.size(1))


class _TypedProduct(torch.autograd.Function):
    # The gradient is the same convolution on the reversed edges.
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, rows: Any, cols: Any
    ) -> Tensor:
        ctx.cols = cols
        ctx.save_for_backward(x, weight)
        out = matmul(_by_type(rows, x, len(weight)), weight.flatten(0, 1))
        return out.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple:
        x, weight = ctx.saved_tensors
        sums = _by_type(ctx.cols.t(), grad, len(weight))
        grad_x = matmul(sums, weight.transpose(1, 2).flatten(0, 1))
        grad_weight = inner(sums, x).unflatten(0, (len(weight), -1))
        return grad_x, grad_weight.transpose(1, 2), None, None


def typed_product(
    x: Tensor, weight: Tensor, rows: SparseMatrix, cols: SparseMatrix
) -> Tensor:
    """Sums ``x[source] @ weight[type]`` at each target. The two matrices are
    the graph's, with ``rows`` or ``cols`` split by type, and fixed values.
    """
    return _TypedProduct.apply(x, weight, rows, cols)
