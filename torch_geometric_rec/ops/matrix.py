from typing import NamedTuple

import torch
from torch import Tensor

from .index import check_size, row_entries, sort_by_row
from .memo import Memo


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """Sums over many edges need at least single precision."""
    return torch.promote_types(dtype, torch.float32)


class Csr(NamedTuple):
    """Entries sorted by row. ``order`` holds their original positions."""

    ptr: Tensor
    col: Tensor
    order: Tensor
    value: Tensor | None = None


class SparseMatrix:
    r"""An unchanging sparse matrix that sorts its entries on demand, once.
    It is internal.

    The constructor trusts its indices: get a matrix from
    :meth:`Adjacency.matrix`, which has checked them.

    Args:
        row (torch.Tensor): The int32 row of each entry.
        col (torch.Tensor): The int32 column of each entry. Repeated entries
            add up.
        shape ((int, int)): The number of rows and columns.
        value (torch.Tensor, optional): The value of each entry, or ones.
    """

    def __init__(
        self,
        row: Tensor,
        col: Tensor,
        shape: tuple[int, int],
        value: Tensor | None = None,
    ) -> None:
        check_size(shape[0], 'rows')
        check_size(shape[1], 'columns')
        check_size(row.size(0), 'entries')
        self.row, self.col, self.shape, self.value = row, col, shape, value
        #: Set by one who knows that it equals its transpose, to save a sort.
        self.is_symmetric = False
        self._transposed = False
        self._sorted_indices = Memo()
        self._sorted_values = Memo()

    def with_value(self, value: Tensor | None) -> 'SparseMatrix':
        r"""The same entries with other values. The two share their sorts."""
        out = SparseMatrix(self.row, self.col, self.shape, value)
        out._transposed = self._transposed
        out._sorted_indices = self._sorted_indices
        return out

    def t(self) -> 'SparseMatrix':
        r"""The transpose. The two share their sorts."""
        out = self.with_value(self.value)
        out.row, out.col = self.col, self.row
        out.shape = (self.shape[1], self.shape[0])
        out._transposed = not self._transposed
        return out

    def csr(self, transpose: bool = False) -> Csr:
        r"""The matrix or its transpose, sorted by row, without gradients."""
        row, col = (self.col, self.row) if transpose else (self.row, self.col)
        num_rows = self.shape[1] if transpose else self.shape[0]
        ptr, col, order = self._sorted_indices(
            transpose != self._transposed,
            lambda: sort_by_row(row, col, num_rows),
        )
        value = self.value
        if value is None:
            return Csr(ptr, col, order)
        sorted_value = self._sorted_values(
            transpose, lambda: value.detach().index_select(0, order)
        )
        return Csr(ptr, col, order, sorted_value)

    def select_rows(self, rows: Tensor) -> 'SparseMatrix':
        r"""The given checked rows, at a cost that follows their entries."""
        value = self.value
        learns = value is not None and value.requires_grad
        ptr, col, order, fixed = (
            self.with_value(None) if learns else self
        ).csr()
        new_ptr, row, slot = row_entries(ptr, rows)
        col = col.index_select(0, slot)
        if value is not None:
            if fixed is None:
                value = value.index_select(0, order.index_select(0, slot))
            else:
                value = fixed.index_select(0, slot)
        out = SparseMatrix(row, col, (len(rows), self.shape[1]), value)
        new_order = torch.arange(len(row), dtype=row.dtype, device=row.device)
        out._sorted_indices(False, lambda: (new_ptr, col, new_order))
        if fixed is not None:
            out._sorted_values(False, lambda: value)
        return out
