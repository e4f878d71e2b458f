from .comparison import compare
from .recommender import Recommender

__all__ = ['Recommender', 'compare']
