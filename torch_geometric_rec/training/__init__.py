from .blending import fit_blend
from .distributed import alone, world
from .evaluation import evaluate, ranking_metrics
from .history import History
from .loop import fit
from .recipes import (
    RankingRecipe,
    RatingRecipe,
    Recipe,
    SpectralRecipe,
    get_recipe,
)
from .sampled_metrics import evaluate_sampled, ogb_metrics

__all__ = [
    'History',
    'RankingRecipe',
    'RatingRecipe',
    'Recipe',
    'SpectralRecipe',
    'alone',
    'evaluate',
    'evaluate_sampled',
    'fit',
    'fit_blend',
    'get_recipe',
    'ogb_metrics',
    'ranking_metrics',
    'world',
]
