"""The steps of an epoch, and all that a checkpoint must hold of them."""

import copy
import inspect
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.nn.parameter import is_lazy

from torch_geometric_rec.data.prepared import SIDES, PreparedGraph
from torch_geometric_rec.nn.models.base import GraphModel

from .distributed import mean_over_ranks, same_batches, world
from .randomness import random_state, set_random_state
from .recipes import Recipe

# Reading the loss makes a GPU wait, so it is not done in every step.
_STEPS_PER_CHECK = 64


class _Objective(torch.nn.Module):
    """`DistributedDataParallel` needs the loss to come from `forward`."""

    def __init__(
        self, model: GraphModel, graph: PreparedGraph, recipe: Recipe
    ) -> None:
        super().__init__()
        self.model, self.graph, self.recipe = model, graph, recipe

    def forward(self, batch: Any) -> Tensor:
        return self.recipe.loss(self.model, self.graph, batch)


def _replicated(module: torch.nn.Module) -> DistributedDataParallel:
    """This copies the first process's weights to the others."""
    name = 'forward_sync_buffers'
    if name not in inspect.signature(DistributedDataParallel).parameters:
        name = 'broadcast_buffers'  # Its name in older versions of torch.
    options: dict[str, Any] = {name: False}
    return DistributedDataParallel(module, static_graph=True, **options)


class Trainer:
    def __init__(
        self, model: GraphModel, graph: PreparedGraph, recipe: Recipe
    ) -> None:
        self.model, self.graph, self.recipe = model, graph, recipe
        self.loader = recipe.loader(graph)
        self.num_steps = min(len(self.loader), recipe.max_steps or 2**62)
        if any(is_lazy(param) for param in model.parameters()):
            model(graph, graph.edge_index[:, :1])  # All below needs the shapes.
        self.world = world()
        self.objective: torch.nn.Module = _Objective(
            model, recipe.training_graph(model, graph), recipe
        )
        if self.world.size > 1:
            self.objective = _replicated(self.objective)
        self.optimizer = recipe.optimizer(model)
        self.averaging = recipe.averaging(model)

    def run_epoch(self, epoch: int, after_step: Callable[[], Any]) -> float:
        """Returns the mean loss, and leaves the model in evaluation mode."""
        self.model.train()
        for group in self.optimizer.param_groups:
            group['lr'] = self.recipe.learning_rate(epoch)
        losses = []
        batches = itertools.islice(self.loader, self.num_steps)
        for step, batch in enumerate(same_batches(batches), start=1):
            losses.append(self._step(batch))
            if step % _STEPS_PER_CHECK == 0:
                self._mean_loss(losses[-1:], epoch, step)
            after_step()
        self.averaging.after_epoch(epoch)
        self.model.eval()
        return self._mean_loss(losses, epoch, len(losses))

    def _step(self, batch: Any) -> Tensor:
        self.optimizer.zero_grad()
        if self.world.size == 1:
            loss = self.objective(batch)
        else:
            share, weight = self.recipe.shard(self.graph, batch, self.world)
            loss = self.objective(share) * weight
        loss.backward()
        self.optimizer.step()
        self.averaging.after_step()
        return loss.detach()

    def _mean_loss(self, losses: list[Tensor], epoch: int, step: int) -> float:
        loss = mean_over_ranks(torch.stack(losses).mean())
        if not math.isfinite(loss):
            when = f'The loss became {loss} by step {step} of epoch {epoch}'
            raise FloatingPointError(f'{when}: {self._cause()}')
        return loss

    def check_weights(self) -> None:
        """No later loss reveals what the last step did."""
        for name, param in self.model.named_parameters():
            if not param.isfinite().all():
                raise FloatingPointError(
                    f"The weights '{name}' are not finite: {self._cause()}"
                )

    def _cause(self) -> str:
        for side in SIDES:
            x = self.graph.features(side)
            if x is not None and not x.to_dense().isfinite().all():
                return f"data['{side}'].x has values that are not finite"
        return (
            f'the features and ratings are finite, so training diverged. Lower '
            f'the learning rate (lr={self.recipe.lr})'
        )

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Gives the model the weights to evaluate, for a while."""
        own = copy.deepcopy(self.model.state_dict())
        self.model.load_state_dict(self.averaging.state_dict())
        try:
            yield
        finally:
            self.model.load_state_dict(own)

    def state(self) -> dict[str, Any]:
        return {
            'model': self.model.state_dict(),
            'optimizer': self.optimizer.state_dict(),
            'averaging': self.averaging.memory,
            'random': random_state(self.graph.device),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state['model'])
        self.optimizer.load_state_dict(state['optimizer'])
        self.averaging.restore(state['averaging'], self.graph.device)
        set_random_state(self.graph.device, state['random'])
