import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .dense import inner, matmul
from .matrix import SparseMatrix
from .product import spmm

_RANK_TOLERANCE = 1e-6
_MAX_GAIN = 1e4
_MAX_ROUNDS = 50


@torch.no_grad()
def top_singular_vectors(
    matrix: SparseMatrix, k: int, tolerance: float = 1e-3
) -> tuple[Tensor, Tensor]:
    """The left and right vectors of the ``k`` largest singular values of a
    symmetrically normalised matrix, deterministically and without gradients.
    Columns beyond its rank are zero. The ``tolerance`` bounds each residual, as
    a share of the squared value.
    """
    from scipy.sparse import bmat, csr_array
    from scipy.sparse.csgraph import connected_components

    assert matrix.value is not None
    entries = (matrix.row.cpu().numpy(), matrix.col.cpu().numpy())
    value = matrix.value.detach().cpu().numpy()
    array = csr_array((value, entries), matrix.shape)
    # Each component has the top value, 1, so each is solved alone, and beyond
    # k of them the largest count.
    _, component = connected_components(bmat([[None, array], [array.T, None]]))
    sides = np.split(component, [matrix.shape[0]])
    sizes = np.bincount(sides[0][entries[0]])
    largest = np.argsort(-sizes, kind='stable')[
        : min(k, np.count_nonzero(sizes))
    ]
    found = []
    for label in largest:
        rows, cols = (np.flatnonzero(side == label) for side in sides)
        count = k - len(largest) + 1
        left, sigma, right = _svd(
            array[rows][:, cols], count, tolerance, matrix.value.detach()
        )
        found += [
            (round(float(s), 5), (rows, u), (cols, v))
            for s, u, v in zip(sigma, left.T, right)
        ]
    found.sort(key=lambda entry: -entry[0])

    out = [np.zeros((k, size), value.dtype) for size in matrix.shape]
    for column, (singular_value, *parts) in enumerate(found[:k]):
        for vectors, (index, vector) in zip(out, parts):
            vectors[column, index] = vector * (singular_value > 0)
    first, second = (
        torch.from_numpy(v.T).to(matrix.value).contiguous() for v in out
    )
    return first, second


def _svd(
    array: Any, k: int, tolerance: float, like: Tensor
) -> tuple[np.ndarray, ...]:
    if array.shape[0] < array.shape[1]:
        return tuple(
            part.T for part in reversed(_svd(array.T, k, tolerance, like))
        )
    entries = array.tocoo()
    row, col = (
        torch.tensor(index, dtype=torch.int32, device=like.device)
        for index in (entries.row, entries.col)
    )
    value = torch.from_numpy(entries.data).to(like)
    matrix = SparseMatrix(row, col, array.shape, value)
    squares, right = _top_eigenvectors(matrix, k, tolerance)
    sigma = squares.sqrt().masked_fill(squares < _RANK_TOLERANCE, 0)
    left = spmm(matrix, right).div_(sigma.masked_fill(sigma == 0, 1))
    return left.cpu().numpy(), sigma.cpu().numpy(), right.T.cpu().numpy()


def _top_eigenvectors(
    matrix: SparseMatrix, k: int, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Those of ``matrix.T @ matrix``, by subspace iteration with a Chebyshev
    filter, which needs only products with a whole block of vectors.
    """
    assert matrix.value is not None
    size, transposed = matrix.shape[1], matrix.t()

    def gram(x: Tensor) -> Tensor:
        return spmm(transposed, spmm(matrix, x))

    # The spare vectors set the gap that convergence depends on.
    width = min(size, -(-(k + max(k // 8, 24)) // 16) * 16)
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(size, width, generator=generator).to(matrix.value)
    x = torch.linalg.qr(x).Q if 2 * width > size else _orthonormal(x)
    for _ in range(_MAX_ROUNDS):
        product = gram(x)
        values, rotation = torch.linalg.eigh((inner(x, product)).double())
        values, rotation = values.flip(0).to(x), rotation.flip(1).to(x)
        x, product = matmul(x, rotation), matmul(product, rotation)
        residual = torch.addcmul(product, x, values, value=-1)[:, :k]
        bound = tolerance * values[:k] + _RANK_TOLERANCE
        if width == size or (residual.square().sum(0).sqrt() <= bound).all():
            break
        cutoff = max(float(values[-1]), 4 / _MAX_GAIN)
        x = _orthonormal(_damp_below(cutoff, gram, x, product))
    return values[:k].clamp(min=0), x[:, :k].contiguous()


def _damp_below(
    cutoff: float, gram: Callable, x: Tensor, product: Tensor
) -> Tensor:
    # The degree at which the top eigenvalue, 1, gains what rounding allows.
    growth = math.acosh(max(2 / cutoff - 1, 1.1))
    degree = max(1, int(math.acosh(_MAX_GAIN) / growth))
    last, x = x, product.mul_(2 / cutoff).sub_(x)
    for _ in range(degree - 1):
        last, x = x, gram(x).mul_(4 / cutoff).sub_(x, alpha=2).sub_(last)
    return x


def _orthonormal(x: Tensor) -> Tensor:
    # Cholesky's way is several times faster than `qr`, if columns differ well.
    products = (inner(x, x)).double()
    norm = products.diagonal().sqrt()
    factor, failed = torch.linalg.cholesky_ex(products / norm / norm[:, None])
    if failed or not factor.diagonal().min() > 0.1:
        return torch.linalg.qr(x).Q
    eye = torch.eye(len(factor)).to(factor)
    inverse = torch.linalg.solve_triangular(factor, eye, upper=False)
    return matmul(x, (inverse.T / norm[:, None]).to(x))
