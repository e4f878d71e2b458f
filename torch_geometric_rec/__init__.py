"""Graph recommenders for PyTorch Geometric."""

from .data import read_interactions
from .recommender import Recommender, compare

__version__ = '0.1.0'

__all__ = ['Recommender', 'compare', 'read_interactions']
