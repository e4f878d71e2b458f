"""Ways to get the weights to evaluate from those that training passes."""

from collections.abc import Collection

import torch
from torch import Tensor

from torch_geometric_rec.nn import IGMC


class Averaging:
    """No averaging: the last weights."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.model = model

    def after_step(self) -> None:
        pass

    def after_epoch(self, epoch: int) -> None:
        pass

    def state_dict(self) -> dict[str, Tensor]:
        """A state to load into the model. It may share the model's tensors."""
        return self.model.state_dict()


class MovingAverage(Averaging):
    """An exponential moving average, whose decay starts low so that the random
    initial weights fade quickly.
    """

    def __init__(self, model: torch.nn.Module, decay: float) -> None:
        super().__init__(model)
        self.decay = decay
        self.num_steps = 0
        self.params = {k: p.detach() for k, p in model.named_parameters()}
        self.shadows = {k: p.clone() for k, p in self.params.items()}

    def after_step(self) -> None:
        self.num_steps += 1
        decay = min(self.decay, (1 + self.num_steps) / (10 + self.num_steps))
        for name, shadow in self.shadows.items():
            shadow.lerp_(self.params[name], 1 - decay)

    def state_dict(self) -> dict[str, Tensor]:
        return {**self.model.state_dict(), **self.shadows}


class CheckpointEnsemble(Averaging):
    """IGMC's mean of predictions over the weights after the given epochs."""

    model: IGMC

    def __init__(self, model: IGMC, epochs: Collection[int]) -> None:
        super().__init__(model)
        self.epochs = epochs
        self.members: list[Tensor] = []
        self.has_latest = False

    def after_epoch(self, epoch: int) -> None:
        self.has_latest = epoch in self.epochs
        if self.has_latest:
            self.members.append(self.model.checkpoint())

    def state_dict(self) -> dict[str, Tensor]:
        latest = [] if self.has_latest else [self.model.checkpoint()]
        members = torch.stack(self.members + latest)
        return {**self.model.state_dict(), '_extra_state': members}
