from .distributed import alone
from .evaluation import evaluate, ranking_metrics
from .history import History
from .loop import fit
from .recipes import RankingRecipe, RatingRecipe, Recipe, get_recipe

__all__ = [
    'History',
    'RankingRecipe',
    'RatingRecipe',
    'Recipe',
    'alone',
    'evaluate',
    'fit',
    'get_recipe',
    'ranking_metrics',
]
