from typing import Any

import numpy as np
import torch
from torch import Tensor

from .matrix import SparseMatrix


def top_singular_vectors(matrix: SparseMatrix, k: int) -> tuple[Tensor, Tensor]:
    """The left and right vectors of the ``k`` largest singular values of a
    symmetrically normalised matrix, deterministically and without gradients.
    Columns beyond its rank are zero.
    """
    from scipy.sparse import bmat, csr_array
    from scipy.sparse.csgraph import connected_components

    assert matrix.value is not None
    entries = (matrix.row.cpu().numpy(), matrix.col.cpu().numpy())
    value = matrix.value.detach().cpu().double().numpy()
    array = csr_array((value, entries), matrix.shape)
    # Each component has the top value, 1. Lanczos iterations miss repeated
    # values, so each is solved alone, and beyond k of them the largest count.
    _, component = connected_components(bmat([[None, array], [array.T, None]]))
    sides = np.split(component, [matrix.shape[0]])
    sizes = np.bincount(sides[0][entries[0]])
    largest = np.argsort(-sizes, kind='stable')[
        : min(k, np.count_nonzero(sizes))
    ]
    found = []
    for label in largest:
        rows, cols = (np.flatnonzero(side == label) for side in sides)
        left, sigma, right = _svd(array[rows][:, cols], k - len(largest) + 1)
        found += [
            (round(float(s), 5), (rows, u), (cols, v))
            for s, u, v in zip(sigma, left.T, right)
        ]
    found.sort(key=lambda entry: -entry[0])

    out = [np.zeros((k, size)) for size in matrix.shape]
    for column, (singular_value, *parts) in enumerate(found[:k]):
        for vectors, (index, vector) in zip(out, parts):
            vectors[column, index] = vector * (singular_value > 0)
    left, right = (
        torch.from_numpy(v.T).to(matrix.value).contiguous() for v in out
    )
    return left, right


def _svd(array: Any, k: int) -> tuple:
    from scipy.sparse.linalg import svds

    if min(array.shape) <= k + 1:  # Too small for Lanczos iterations.
        return np.linalg.svd(array.toarray(), full_matrices=False)
    start = np.random.default_rng(0).standard_normal(min(array.shape))
    return svds(array, k, tol=1e-3, v0=start)
