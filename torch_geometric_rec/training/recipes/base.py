import dataclasses
import math
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.ops.checks import (
    check_choice,
    check_count,
    check_positive,
)
from torch_geometric_rec.training.averaging import Averaging, MovingAverage

Settings = dict[str | None, dict[str, Any]]
R = TypeVar('R', bound='Recipe')


@dataclasses.dataclass(frozen=True)
class Recipe:
    r"""All that :func:`fit` needs to know about training one kind of model.

    Args:
        model_args (dict): The arguments that :meth:`build` gives the model.
        epochs (int): The number of passes over the training pairs.
        lr (float): The learning rate.
        schedule (str): :obj:`"constant"`, :obj:`"cosine"` for a decay to zero,
            or :obj:`"step"` for a tenth after :obj:`step_at` of the epochs.
        step_at (float): See :obj:`schedule`.
        ema_decay (float, optional): If given, the model ends with a moving
            average of its weights.
        eval_every (int): The epochs between validations.
        patience (int, optional): The validations without a gain after which
            training stops.
    """

    model_class: ClassVar[type[GraphModel]]
    #: Changes for each benchmark.
    datasets: ClassVar[Settings] = {}
    #: Named changes: under ``None`` for any data, then for each benchmark.
    presets: ClassVar[dict[str, Settings]] = {}

    model_args: dict[str, Any] = dataclasses.field(default_factory=dict)
    epochs: int = 100
    lr: float = 0.01
    schedule: str = 'constant'
    step_at: float = 0.5
    ema_decay: float | None = None
    eval_every: int = 10
    patience: int | None = None

    def __post_init__(self) -> None:
        check_count(self.epochs, 'epochs')
        check_positive(self.eval_every, 'eval_every')
        check_choice(self.schedule, ('constant', 'cosine', 'step'), 'schedule')
        if self.patience is not None:
            check_positive(self.patience, 'patience')

    def replace(self: R, **settings: Any) -> R:
        r"""A copy with other settings. :obj:`model_args` are merged."""
        names = [field.name for field in dataclasses.fields(self)]
        for name in settings:
            check_choice(name, names, 'setting')
        model_args = {**self.model_args, **settings.pop('model_args', {})}
        return dataclasses.replace(self, model_args=model_args, **settings)

    def build(self, data: Graph) -> Any:
        r"""A new model for :obj:`data`, on its device."""
        graph = PreparedGraph.of(data)
        model = self.model_class(
            **{**self.graph_args(graph), **self.model_args}
        )
        model.prepare(graph)
        return model.to(graph.edge_index.device)

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        r"""The model's arguments that follow from the graph."""
        return {'num_users': graph.num_users, 'num_items': graph.num_items}

    def loader(self, graph: PreparedGraph) -> Any:
        r"""The batches of an epoch, with a length."""
        raise NotImplementedError

    def loss(self, model: Any, graph: PreparedGraph, batch: Any) -> Tensor:
        r"""The loss of one batch."""
        raise NotImplementedError

    def validate(
        self, model: Any, val: HeteroData
    ) -> tuple[float, dict[str, float]]:
        r"""A score to maximise, and the metrics to record."""
        raise NotImplementedError

    def optimizer(self, model: Any) -> torch.optim.Optimizer:
        return torch.optim.Adam(model.parameters(), self.lr, fused=True)

    def learning_rate(self, epoch: int) -> float:
        r"""The rate during :obj:`epoch`, counted from one."""
        if self.schedule == 'cosine':
            angle = math.pi * (epoch - 1) / self.epochs
            return self.lr * (1 + math.cos(angle)) / 2
        last_fast_epoch = max(1, round(self.step_at * self.epochs))
        if self.schedule == 'step' and epoch > last_fast_epoch:
            return self.lr / 10
        return self.lr

    def averaging(self, model: Any) -> Averaging:
        if self.ema_decay is None:
            return Averaging(model)
        return MovingAverage(model, self.ema_decay)

    def pretraining(self, model: Any) -> 'Recipe | None':
        r"""The recipe of a model to train first, for :meth:`start_from`."""
        return None

    def start_from(self, model: Any, pretrained: Any, data: Graph) -> None:
        r"""Gives :obj:`model` its initial weights from a trained model."""
        raise NotImplementedError
