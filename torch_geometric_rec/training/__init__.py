from .evaluation import evaluate, ranking_metrics
from .loop import History, fit
from .recipes import RankingRecipe, RatingRecipe, Recipe, get_recipe

__all__ = [
    'History',
    'RankingRecipe',
    'RatingRecipe',
    'Recipe',
    'evaluate',
    'fit',
    'get_recipe',
    'ranking_metrics',
]
