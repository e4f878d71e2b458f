"""Ways to get the weights to evaluate from those that training passes."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.nn import IGMC

_STEPS = '.steps'  # No parameter's name starts with a dot.


class Averaging:
    """No averaging: the last weights."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model = model
        #: All that a checkpoint must keep.
        self.memory: dict[str, Any] = {}

    def after_step(self) -> None:
        pass

    def after_epoch(self, epoch: int) -> None:
        pass

    def state_dict(self) -> dict[str, Tensor]:
        """A state to load into the model. It may share the model's tensors."""
        return self.model.state_dict()

    def restore(self, memory: dict[str, Any], device: torch.device) -> None:
        self.memory = {
            key: value.to(device) if isinstance(value, Tensor) else value
            for key, value in memory.items()
        }


class MovingAverage(Averaging):
    """An exponential moving average, whose decay starts low so that the random
    initial weights fade quickly.
    """

    def __init__(self, model: torch.nn.Module, decay: float) -> None:
        super().__init__(model)
        self.decay = decay
        self.params = {k: p.detach() for k, p in model.named_parameters()}
        self.memory = {k: p.clone() for k, p in self.params.items()}
        self.memory[_STEPS] = 0

    def after_step(self) -> None:
        self.memory[_STEPS] += 1
        steps = self.memory[_STEPS]
        decay = min(self.decay, (1 + steps) / (10 + steps))
        for name, param in self.params.items():
            self.memory[name].lerp_(param, 1 - decay)

    def state_dict(self) -> dict[str, Tensor]:
        shadows = {name: self.memory[name] for name in self.params}
        return {**self.model.state_dict(), **shadows}


class CheckpointEnsemble(Averaging):
    """IGMC's mean of predictions over the weights after the given epochs."""

    model: IGMC

    def __init__(self, model: IGMC, epochs: Collection[int]) -> None:
        super().__init__(model)
        self.epochs = epochs
        no_members = model.checkpoint().unsqueeze(0)[:0]
        self.memory = {'members': no_members, 'has_latest': False}

    def after_epoch(self, epoch: int) -> None:
        if epoch in self.epochs:
            self.memory['members'] = self._with_latest()
        self.memory['has_latest'] = epoch in self.epochs

    def state_dict(self) -> dict[str, Tensor]:
        members = self.memory['members']
        members = members if self.memory['has_latest'] else self._with_latest()
        return {**self.model.state_dict(), '_extra_state': members}

    def _with_latest(self) -> Tensor:
        latest = self.model.checkpoint().unsqueeze(0)
        return torch.cat([self.memory['members'], latest])
