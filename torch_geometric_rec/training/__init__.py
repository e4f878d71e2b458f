from .evaluation import evaluate, ranking_metrics
from .loop import History, fit
from .recipes import Recipe, get_recipe

__all__ = [
    'History',
    'Recipe',
    'evaluate',
    'fit',
    'get_recipe',
    'ranking_metrics',
]
