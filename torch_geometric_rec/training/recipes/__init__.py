from typing import Any

import torch

from torch_geometric_rec.datasets import DATASET_NAMES
from torch_geometric_rec.ops.checks import check_choice

from .base import Recipe
from .baselines import BiasBaselineRecipe, LightGCNRecipe, PopularityRecipe
from .gcmc import GCMCRecipe
from .graph_filter import GraphFilterRecipe
from .igmc import IGMCRecipe
from .lr_gccf import LRGCCFRecipe
from .ngcf import NGCFRecipe
from .ranking import RankingRecipe
from .rating import RatingRecipe
from .sgnn import MFRecipe, SGNNRecipe
from .softmax import SpectralRecipe

RECIPES: dict[str, type[Recipe]] = {
    'gc-mc': GCMCRecipe,
    'igmc': IGMCRecipe,
    'ngcf': NGCFRecipe,
    'lr-gccf': LRGCCFRecipe,
    'sgnn': SGNNRecipe,
    'lightgcn': LightGCNRecipe,
    'mf': MFRecipe,
    'graph-filter': GraphFilterRecipe,
    'popularity': PopularityRecipe,
    'bias': BiasBaselineRecipe,
}


def get_recipe(
    model: str | torch.nn.Module,
    dataset: str | None = None,
    preset: str | None = None,
    **settings: Any,
) -> Recipe:
    r"""The recipe of a model, with its settings for a benchmark.

    .. code-block:: python

        recipe = get_recipe('gc-mc', 'ml-100k', epochs=500)
        model = recipe.build(train)
        fit(model, train, recipe=recipe)

    Args:
        model (str or torch.nn.Module): :obj:`"gc-mc"`, :obj:`"igmc"`,
            :obj:`"ngcf"`, :obj:`"lr-gccf"`, :obj:`"sgnn"`, :obj:`"lightgcn"`,
            :obj:`"mf"`, :obj:`"graph-filter"`, :obj:`"popularity"`,
            :obj:`"bias"`, or any ranking or rating model.
        dataset (str, optional): A benchmark's name, such as :obj:`"gowalla"`.
        preset (str, optional): A named form of the recipe, such as
            :obj:`"published"`.
        **settings (optional): Changes to the result.
    """
    if isinstance(model, str):
        cls = RECIPES[check_choice(model.lower(), RECIPES, 'model')]
    else:
        options: list[type[Recipe]] = [
            *RECIPES.values(),
            RankingRecipe,
            RatingRecipe,
        ]
        matches = [cls for cls in options if isinstance(model, cls.model_class)]
        if not matches:
            raise TypeError(
                f'{type(model).__name__} has no recipe. Derive it from '
                f"RankingModel or RatingModel, or pass a 'recipe'"
            )
        cls = matches[0]
    check_choice(dataset, (None, *DATASET_NAMES), 'dataset')
    recipe = cls().replace(**cls.datasets.get(dataset, {}))
    if preset is not None:
        changes = cls.presets[check_choice(preset, cls.presets, 'preset')]
        recipe = recipe.replace(**changes.get(None, {}))
        recipe = recipe.replace(**changes.get(dataset, {}))
    return recipe.replace(**settings)


__all__ = [
    'RankingRecipe',
    'RatingRecipe',
    'Recipe',
    'SpectralRecipe',
    'get_recipe',
]
