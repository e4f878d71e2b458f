"""Graph recommenders for PyTorch Geometric."""

from .data import read_interactions

__version__ = '0.1.0'

__all__ = ['read_interactions']
