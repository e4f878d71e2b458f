import numpy as np
import torch
from torch import Tensor

from .matrix import SparseMatrix


def top_singular_vectors(matrix: SparseMatrix, k: int) -> tuple[Tensor, Tensor]:
    r"""The left and right vectors of the :obj:`k` largest singular values,
    largest first. Columns beyond the rank of the matrix are zero.

    The result is deterministic and carries no gradients.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import svds

    value = matrix.value
    if value is None:
        value = torch.ones_like(matrix.row, dtype=torch.float32)
    entries = (matrix.row.cpu().numpy(), matrix.col.cpu().numpy())
    array = csr_array((value.detach().cpu().double(), entries), matrix.shape)
    if array.count_nonzero() == 0:
        rows, cols = (value.new_zeros(size, k) for size in matrix.shape)
        return rows, cols
    if min(matrix.shape) <= 2 * k:  # Too small for Lanczos iterations.
        left, sigma, right = np.linalg.svd(array.toarray(), False)
    else:
        start = np.random.default_rng(0).standard_normal(min(matrix.shape))
        left, sigma, right = svds(array, k, tol=1e-3, v0=start)
    order = np.argsort(-sigma)[:k]
    order = order[sigma[order] > 1e-6 * sigma.max()]
    padding = ((0, 0), (0, k - len(order)))
    rows, cols = (
        torch.from_numpy(np.pad(side[:, order], padding)).to(value).contiguous()
        for side in (left, right.T)
    )
    return rows, cols
