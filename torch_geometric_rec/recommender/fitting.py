"""Chooses when to stop on a validation split, then trains on everything."""

import copy
import math
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATES, PreparedGraph
from torch_geometric_rec.data.archive import PathLike
from torch_geometric_rec.data.interaction_data import label_keys
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.training import History, Recipe, fit
from torch_geometric_rec.training.randomness import seeded
from torch_geometric_rec.transforms import InteractionSplit

_VAL_SHARE = 0.1
# With fewer, chance would choose the epoch.
_MIN_VAL_PAIRS = 50


def fit_and_refit(
    given: GraphModel | None,
    data: HeteroData,
    graph: PreparedGraph,
    recipe: Recipe,
    seed: int,
    refit: bool,
    checkpoint: PathLike | None,
    **options: Any,
) -> tuple[GraphModel, History]:
    """Returns a new model, and the history of the run that was validated."""

    def train(
        name: str, part: PreparedGraph, val: Any, recipe: Recipe
    ) -> tuple[GraphModel, History]:
        with seeded(seed, graph.device):
            if given is None:
                model = recipe.build(part)
            else:
                model = copy.deepcopy(given).to(graph.device)
            history = fit(
                model,
                part,
                val,
                recipe,
                checkpoint=checkpoint and Path(checkpoint) / name,
                seed=int(torch.randint(2**62, ())),
                **options,
            )
        history.pretrained = None
        return model, history

    count = _num_val_pairs(graph, recipe)
    if count == 0:
        return train('final', graph, None, recipe)
    data = copy.copy(data)
    for key in label_keys(data[RATES]):
        del data[RATES][key]
    val = InteractionSplit(num_val=count, num_test=0, seed=seed)(data)[1]
    model, history = train('validation', PreparedGraph(val), val, recipe)
    if refit:
        del model, val, options['callback']
        assert history.recipe is not None
        model, _ = train('final', graph, None, history.recipe)
    return model, history


def _num_val_pairs(graph: PreparedGraph, recipe: Recipe) -> int:
    if recipe.epochs == 0:
        return 0
    num_pairs = len(pair_key(graph.edge_index, graph.num_items).unique())
    count = min(math.ceil(_VAL_SHARE * num_pairs), recipe.max_val_pairs)
    return count if count >= _MIN_VAL_PAIRS else 0
