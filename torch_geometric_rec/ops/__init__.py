from .adjacency import Adjacency
from .dropout import dropout, dropout_mask
from .matrix import SparseMatrix
from .product import pair_dot, spmm
from .spectral import top_singular_vectors
from .top_k import top_k

__all__ = [
    'Adjacency',
    'SparseMatrix',
    'dropout',
    'dropout_mask',
    'pair_dot',
    'spmm',
    'top_k',
    'top_singular_vectors',
]
