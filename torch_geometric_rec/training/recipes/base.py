import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.loader import SampledGraph
from torch_geometric_rec.nn import GCMC, LayeredModel
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.ops.checks import (
    check_choice,
    check_count,
    check_positive,
)
from torch_geometric_rec.training.averaging import Averaging, MovingAverage
from torch_geometric_rec.training.distributed import World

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
        stop_after (int, optional): The epoch after which training stops, with
            the schedule still that of :obj:`epochs`.
        max_steps (int, optional): The most batches that an epoch takes.
        num_neighbors (int or list, optional): If given, each batch propagates
            over a :class:`~torch_geometric_rec.loader.SampledGraph`.
    """

    model_class: ClassVar[type[GraphModel]]
    #: Changes for each benchmark.
    datasets: ClassVar[Settings] = {}
    #: Named changes: under ``None`` for any data, then for each benchmark.
    presets: ClassVar[dict[str, Settings]] = {}
    #: The most pairs that are worth validating on.
    max_val_pairs: ClassVar[int] = 20_000

    model_args: dict[str, Any] = dataclasses.field(default_factory=dict)
    epochs: int = 100
    lr: float = 0.01
    schedule: str = 'constant'
    step_at: float = 0.5
    ema_decay: float | None = None
    eval_every: int = 10
    patience: int | None = None
    stop_after: int | None = None
    max_steps: int | None = None
    num_neighbors: int | Sequence[int] | None = None

    def __post_init__(self) -> None:
        check_count(self.epochs, 'epochs')
        check_positive(self.eval_every, 'eval_every')
        check_choice(self.schedule, ('constant', 'cosine', 'step'), 'schedule')
        for name in ('patience', 'stop_after', 'max_steps'):
            if getattr(self, name) is not None:
                check_positive(getattr(self, name), name)

    @property
    def last_epoch(self) -> int:
        return min(self.epochs, self.stop_after or self.epochs)

    def general(self, graph: PreparedGraph) -> 'Recipe':
        r"""The recipe for a graph of this size that nobody has tuned on, with
        early stopping. :class:`~torch_geometric_rec.Recommender` uses it.
        """
        return self.replace(patience=3)

    def repeating(self, epoch: int, pretraining: 'Recipe | None') -> 'Recipe':
        r"""The recipe that stops where validation chose to."""
        return self.replace(stop_after=epoch)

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
        return model.to(graph.device)

    def graph_args(self, graph: PreparedGraph) -> dict[str, Any]:
        r"""The model's arguments that follow from the graph."""
        return {'num_users': graph.num_users, 'num_items': graph.num_items}

    def initialize(self, model: Any, graph: PreparedGraph) -> None:
        r"""Gives the model what it derives from the graph without training."""

    def training_graph(self, model: Any, graph: PreparedGraph) -> PreparedGraph:
        r"""The graph that :meth:`loss` is given."""
        if self.num_neighbors is None:
            return graph
        if not isinstance(model, (LayeredModel, GCMC)):
            raise ValueError(
                f"{type(model).__name__} does not take 'num_neighbors'. GCMC, "
                f'NGCF, LRGCCF, LightGCN and any other LayeredModel do'
            )
        return SampledGraph(graph, self.num_neighbors)

    def loader(self, graph: PreparedGraph) -> Any:
        r"""The batches of an epoch, with a length."""
        raise NotImplementedError

    def loss(self, model: Any, graph: PreparedGraph, batch: Any) -> Tensor:
        r"""The loss of one batch."""
        raise NotImplementedError

    def shard(
        self, graph: PreparedGraph, batch: Any, world: World
    ) -> tuple[Any, float]:
        r"""One process's share of a batch, and the weight of its loss."""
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
