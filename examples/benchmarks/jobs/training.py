"""A training step by our recipe, in a user's loop, and by a baseline."""

import argparse
import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
from measure import Numbers, Step, forever
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.training import get_recipe

from .contest import OWN_LOOP, RECIPE, Entry, Runner, load

Loss = Callable[[Any], Tensor]


class Training:
    """What a job's contestants share: data, first weights and a batch to
    check on. All draw batches from our loader, so that it favours nobody.
    """

    def __init__(
        self, name: str, dataset: str, args: argparse.Namespace, **settings: Any
    ) -> None:
        self.args = args
        self.data = load(dataset, args)
        self.graph = PreparedGraph(self.data)
        self.recipe = get_recipe(name, dataset, **settings)
        self.model = self.recipe.build(self.graph)
        self.loader = self.recipe.loader(self.graph)

    @functools.cached_property
    def batch(self) -> Any:
        return next(iter(self.loader))

    def ours(self, own_loss: Callable[[Any, Any], Tensor]) -> list[Entry]:
        def own_loop() -> Runner:
            model = self._copy()
            return self._runner(model, functools.partial(own_loss, model))

        return [
            Entry(RECIPE, 'ours', self._by_recipe),
            Entry(OWN_LOOP, 'ours', own_loop),
        ]

    def baseline(
        self,
        name: str,
        build: Callable[[], Any],
        target: float | None = None,
        form: str = 'edge_index',
        checked: bool = True,
    ) -> Entry:
        def runner() -> Runner:
            model = build().to(self.args.device)
            model.load_state_dict(model.adopt(self.model.state_dict()))
            out = self._runner(model, model.loss)
            if not checked:
                return Runner(out.step)
            return out._replace(adopt=lambda ours: ours | model.adopt(ours))

        return Entry(name, 'baseline', runner, target, form)

    def optimizer(self) -> Entry:
        def runner() -> Runner:
            model = self._copy()
            for param in model.parameters():
                param.grad = torch.randn_like(param)
            return Runner(self.recipe.optimizer(model).step)

        return Entry("The recipe's optimiser", 'optimizer', runner)

    def _copy(self) -> Any:
        model = copy.deepcopy(self.model)
        model.prepare(self.graph)  # Sorts and spectral features are made once.
        return model

    def _by_recipe(self) -> Runner:
        model = self._copy()
        return self._runner(
            model,
            functools.partial(self.recipe.loss, model, self.graph),
            self.recipe.optimizer(model),
            self.recipe.averaging(model).after_step,
        )

    def _runner(
        self,
        model: torch.nn.Module,
        loss: Loss,
        optimizer: torch.optim.Optimizer | None = None,
        after_step: Step = tuple,
    ) -> Runner:
        params, batches = dict(model.named_parameters()), forever(self.loader)
        optimizer = optimizer or torch.optim.Adam(
            params.values(), self.recipe.lr, fused=True
        )

        def step() -> None:
            batch = next(batches)
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
            after_step()

        def numbers() -> Numbers:
            model.eval()
            value = loss(self.batch)
            grads = torch.autograd.grad(value, list(params.values()))
            model.train()
            return {'loss': value.detach(), **dict(zip(params, grads))}

        return Runner(step, numbers)
