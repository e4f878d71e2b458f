import copy
import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.archive import PathLike
from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.nn import Ranker, RankingModel, RatingModel
from torch_geometric_rec.nn.models.base import GraphModel

from .checkpoint import Checkpoint
from .distributed import alone, world
from .evaluation import held_out_pairs
from .history import History, Record
from .randomness import seeded
from .recipes import Recipe, get_recipe
from .trainer import Trainer

Callback = Callable[[GraphModel, Record], Any]


def fit(
    model: GraphModel,
    train: Graph,
    val: HeteroData | None = None,
    recipe: Recipe | str | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    seed: int | None = None,
    **settings: Any,
) -> History:
    r"""Trains a model on the edges of :obj:`train`, never reading its held-out
    pairs, and leaves the model in evaluation mode. Under :obj:`torchrun`, or
    with a process group, all processes call it and share each batch.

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
        checkpoint (str or PathLike, optional): A folder for the state of the
            training. The same call goes on from there, and ends as an unbroken
            run would.
        seed (int, optional): Decides batches and dropout, and leaves torch's
            random state alone. (default: use and advance that state)
        **settings (optional): Changes to the recipe, such as :obj:`epochs=10`.
    """
    recipe = _recipe_for(model, recipe, settings)
    graph = model.prepare(train)
    if val is not None:
        _check_held_out(graph, val)
    model.eval()
    history = History(recipe=recipe)
    with seeded(seed, graph.device), torch.enable_grad():
        recipe.initialize(model, graph)
        if recipe.epochs == 0:
            return history
        store = saved = None
        if checkpoint is not None:
            identity = _identity(model, graph, val, recipe, seed)
            store = Checkpoint(checkpoint, identity)
            saved = store.read()
        if (first_recipe := recipe.pretraining(model)) is not None:
            history.pretrained = first = first_recipe.build(graph)
            first_recipe = fit(
                first,
                graph,
                val,
                first_recipe,
                progress=progress,
                checkpoint=store.path.parent / 'warm_start' if store else None,
            ).recipe
            recipe.start_from(model, first, graph)

        trainer, state = Trainer(model, graph, recipe), _Progress()
        if saved is not None:
            trainer.restore(saved['trainer'])
            state = _Progress(**saved['progress'])
        _run(trainer, state, val, callback, progress, store)

    model.load_state_dict(state.best_weights or trainer.averaging.state_dict())
    model.zero_grad()
    trainer.check_weights()
    history.records = state.records
    history.best_epoch = state.best_epoch or len(state.records)
    history.recipe = recipe.repeating(history.best_epoch, first_recipe)
    return history


@dataclasses.dataclass
class _Progress:
    records: list[Record] = dataclasses.field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -math.inf
    best_weights: dict[str, Any] | None = None
    stale: int = 0  # Validations since the best one.

    def is_over(self, recipe: Recipe) -> bool:
        out_of_epochs = len(self.records) >= recipe.last_epoch
        return out_of_epochs or self.stale == recipe.patience


def _run(
    trainer: Trainer,
    state: _Progress,
    val: HeteroData | None,
    callback: Callback | None,
    progress: bool,
    store: Checkpoint | None,
) -> None:
    from tqdm.auto import tqdm

    model, recipe = trainer.model, trainer.recipe
    is_first = world().rank == 0
    start = time.perf_counter()
    start -= state.records[-1]['seconds'] if state.records else 0
    shown: Record = {}
    with tqdm(
        total=recipe.last_epoch * trainer.num_steps,
        initial=len(state.records) * trainer.num_steps,
        desc=type(model).__name__,
        unit='step',
        disable=not (progress and is_first),
    ) as bar:
        while not state.is_over(recipe):
            epoch = len(state.records) + 1
            loss = trainer.run_epoch(epoch, bar.update)
            record = {'epoch': epoch, 'loss': loss}
            due = epoch % recipe.eval_every == 0 or epoch == recipe.last_epoch
            if val is not None and due:
                _validate(trainer, state, val, record)
            shown.update(record)
            bar.set_postfix(shown, refresh=False)
            record['seconds'] = time.perf_counter() - start
            state.records.append(record)
            if callback is not None and is_first:
                with trainer.averaged(), alone():
                    callback(model, record)
            if store is not None and is_first:
                saved = {'trainer': trainer.state(), 'progress': vars(state)}
                store.write(saved, force=state.is_over(recipe))
        bar.total = bar.n  # Stopping early is not being cut short.


def _validate(
    trainer: Trainer, state: _Progress, val: HeteroData, record: Record
) -> None:
    with trainer.averaged():
        score, metrics = trainer.recipe.validate(trainer.model, val)
        record.update(metrics)
        state.stale += 1
        if score > state.best_score:
            state.best_score, state.stale = score, 0
            state.best_epoch = int(record['epoch'])
            state.best_weights = copy.deepcopy(trainer.model.state_dict())


def _identity(
    model: GraphModel,
    graph: PreparedGraph,
    val: HeteroData | None,
    recipe: Recipe,
    seed: int | None,
) -> dict[str, Any]:
    """All that a checkpoint must share with the training that it resumes."""
    return {
        'model': type(model).__name__,
        'argument': model.arguments,
        'data': graph.contents,
        'validation pairs': None if val is None else held_out_pairs(val),
        'setting': dataclasses.asdict(recipe),
        'seed': seed,
    }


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
    for kind in (RankingModel, Ranker, RatingModel):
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
