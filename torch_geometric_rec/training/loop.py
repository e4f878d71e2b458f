import copy
import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.nn.models.base import (
    GraphModel,
    RankingModel,
    RatingModel,
)

from .evaluation import held_out_pairs
from .recipes import Recipe, get_recipe

Record = dict[str, float]


@dataclasses.dataclass
class History:
    r"""What :func:`fit` saw.

    Attributes:
        records (list): Per epoch, its :obj:`"epoch"`, mean :obj:`"loss"`, the
            :obj:`"seconds"` so far and any validation metrics.
        best_epoch (int): The epoch whose weights the model now has.
        pretrained (torch.nn.Module, optional): The model that gave a warm
            start.
    """

    records: list[Record] = dataclasses.field(default_factory=list)
    best_epoch: int = 0
    pretrained: GraphModel | None = None


def fit(
    model: GraphModel,
    train: Graph,
    val: HeteroData | None = None,
    recipe: Recipe | str | None = None,
    *,
    callback: Callable[[GraphModel, Record], Any] | None = None,
    progress: bool = True,
    **settings: Any,
) -> History:
    r"""Trains a model on the edges of :obj:`train`, never reading its held-out
    pairs, and leaves the model in evaluation mode.

    Args:
        model (torch.nn.Module): A ranking or a rating model.
        train (HeteroData): The training graph, on the model's device.
        val (HeteroData, optional): A graph with validation pairs. If given,
            the model ends with the weights that scored best on them;
            otherwise with the last ones.
        recipe (Recipe or str, optional): How to train.
            (default: the model's own recipe)
        callback (callable, optional): Called after each epoch with the model,
            holding the weights to evaluate, and the epoch's record.
        progress (bool, optional): Whether to show a progress bar.
            (default: :obj:`True`)
        **settings (optional): Changes to the recipe, such as :obj:`epochs=10`.
    """
    from tqdm.auto import tqdm

    recipe = _recipe_for(model, recipe, settings)
    graph = model.prepare(train)
    if val is not None:
        _check_held_out(graph, val)
    history = History()
    model.eval()
    if recipe.epochs == 0:
        return history
    history.pretrained = _warm_start(model, graph, val, recipe, progress)

    loader = recipe.loader(graph)
    optimizer = recipe.optimizer(model)
    if any(is_lazy(param) for param in model.parameters()):
        model(graph, graph.edge_index[:, :1])  # Averaging needs the shapes.
    averaging = recipe.averaging(model)
    best_score, best_state, stale = -math.inf, None, 0
    start = time.perf_counter()
    total = recipe.epochs * len(loader)
    name = type(model).__name__
    with tqdm(total=total, desc=name, unit='step', disable=not progress) as bar:
        for epoch in range(1, recipe.epochs + 1):
            model.train()
            for group in optimizer.param_groups:
                group['lr'] = recipe.learning_rate(epoch)
            losses = []
            for batch in loader:
                optimizer.zero_grad()
                loss = recipe.loss(model, graph, batch)
                loss.backward()
                optimizer.step()
                averaging.after_step()
                losses.append(loss.detach())
                bar.update()
            averaging.after_epoch(epoch)
            model.eval()

            record = {'epoch': epoch, 'loss': _mean_loss(losses, epoch, recipe)}
            due = epoch % recipe.eval_every == 0 or epoch == recipe.epochs
            if val is not None and due:
                with _loaded(model, averaging.state_dict()):
                    score, metrics = recipe.validate(model, val)
                    record.update(metrics)
                    stale += 1
                    if score > best_score:
                        best_score, history.best_epoch, stale = score, epoch, 0
                        best_state = copy.deepcopy(model.state_dict())
            if val is None or due or epoch < recipe.eval_every:
                bar.set_postfix(record, refresh=False)
            record['seconds'] = time.perf_counter() - start
            history.records.append(record)
            if callback is not None:
                with _loaded(model, averaging.state_dict()):
                    callback(model, record)
            if stale == recipe.patience:
                break

    if best_state is None:
        best_state, history.best_epoch = averaging.state_dict(), epoch
    model.load_state_dict(best_state)
    model.zero_grad()
    return history


def _recipe_for(
    model: GraphModel, recipe: Recipe | str | None, settings: dict[str, Any]
) -> Recipe:
    if 'model_args' in settings:
        raise ValueError(
            "'model_args' cannot change a model that exists. Pass them to "
            "'get_recipe' and call its 'build'"
        )
    if not isinstance(recipe, Recipe):
        recipe = get_recipe(model if recipe is None else recipe)
    for kind in (RankingModel, RatingModel):
        if issubclass(recipe.model_class, kind) and not isinstance(model, kind):
            raise TypeError(
                f'{type(recipe).__name__} trains a {kind.__name__}, which '
                f'{type(model).__name__} is not'
            )
    return recipe.replace(**settings)


def _check_held_out(graph: PreparedGraph, val: HeteroData) -> None:
    keys = [
        pair_key(pairs, graph.num_items)
        for pairs in (held_out_pairs(val)[0], graph.edge_index)
    ]
    if leaked := int(torch.isin(*keys).sum()):
        raise ValueError(
            f'{leaked} validation pairs are training edges too. To train on '
            f"them, leave 'val' out"
        )


def _warm_start(
    model: GraphModel,
    graph: PreparedGraph,
    val: HeteroData | None,
    recipe: Recipe,
    progress: bool,
) -> GraphModel | None:
    first_recipe = recipe.pretraining(model)
    if first_recipe is None:
        return None
    first = first_recipe.build(graph)
    fit(first, graph, val, first_recipe, progress=progress)
    recipe.start_from(model, first, graph)
    return first


def _mean_loss(losses: list[Tensor], epoch: int, recipe: Recipe) -> float:
    loss = float(torch.stack(losses).mean())
    if not math.isfinite(loss):
        raise FloatingPointError(
            f'The loss became {loss} in epoch {epoch}. Lower the learning rate '
            f'(lr={recipe.lr}), and check that the features are finite'
        )
    return loss


@contextmanager
def _loaded(model: GraphModel, state: dict[str, Tensor]) -> Iterator[None]:
    own = copy.deepcopy(model.state_dict())
    model.load_state_dict(state)
    try:
        yield
    finally:
        model.load_state_dict(own)
