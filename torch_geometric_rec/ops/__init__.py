from .adjacency import Adjacency
from .dropout import dropout, dropout_mask
from .product import pair_dot, spmm
from .top_k import top_k

__all__ = [
    'Adjacency',
    'dropout',
    'dropout_mask',
    'pair_dot',
    'spmm',
    'top_k',
]
