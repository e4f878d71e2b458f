import dataclasses
from typing import Any, ClassVar

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.nn import SGNN, LightGCN
from torch_geometric_rec.nn.models.selection import Selection
from torch_geometric_rec.nn.models.sgnn import INITIAL_MEAN_AND_STD
from torch_geometric_rec.ops.rows import take_rows
from torch_geometric_rec.training.distributed import World
from torch_geometric_rec.training.optim import WarmRMSprop

from .base import Recipe, Settings
from .baselines import LightGCNRecipe
from .ranking import RankingRecipe, batch_penalty, triple_scores
from .softmax import general_softmax, general_width


@dataclasses.dataclass(frozen=True)
class _SummedRecipe(RankingRecipe):
    """The authors' rates belong to a loss that is summed over the batch."""

    epochs: int = 200
    batch_size: int | None = 10_000
    sampling: str = 'edge'
    penalty: float = 0.02 / 2
    penalize: str = 'input'
    metric: str = 'f1@2'

    def loss(self, model: Any, graph: PreparedGraph, batch: Tensor) -> Tensor:
        return super().loss(model, graph, batch) * batch.size(1)

    def shard(
        self, graph: PreparedGraph, batch: Tensor, world: World
    ) -> tuple[Tensor, float]:
        share, weight = super().shard(graph, batch, world)
        return share, weight * batch.size(1) / share.size(1)


@dataclasses.dataclass(frozen=True)
class MFRecipe(_SummedRecipe):
    """SGNN's pre-training and baseline: matrix factorisation by plain SGD."""

    model_class = LightGCN
    datasets: ClassVar[Settings] = {
        'amazon-electronics': dict(lr=0.05),
        'ml-1m-sgnn': dict(penalty=0.01 / 2),
    }

    model_args: dict[str, Any] = dataclasses.field(
        default_factory=lambda: {
            'embedding_dim': 128,
            'num_layers': 0,
            'init': INITIAL_MEAN_AND_STD,
        }
    )
    lr: float = 0.02

    def general(self, graph: PreparedGraph) -> Recipe:
        # The authors' summed loss and plain SGD suit only their batch size.
        recipe = LightGCNRecipe().general(graph)
        return recipe.replace(model_args={'num_layers': 0})

    def optimizer(self, model: LightGCN) -> torch.optim.Optimizer:
        return torch.optim.SGD(model.parameters(), self.lr)


@dataclasses.dataclass(frozen=True)
class _MeanSGNNRecipe(RankingRecipe):
    model_class = SGNN


def _pretrained_on(dataset: str) -> dict[str, Any]:
    return {'warm_start': MFRecipe().replace(**MFRecipe.datasets[dataset])}


def _learned_factors(variant: str) -> Settings:
    model_args = {'variant': variant, 'num_layers': 1}
    return {
        None: dict(epochs=50, lr=1e-4, penalty=0.001 / 2, model_args=model_args)
    }


@dataclasses.dataclass(frozen=True)
class SGNNRecipe(_SummedRecipe):
    """BPR with RMSProp, from matrix factorisation."""

    model_class = SGNN
    datasets: ClassVar[Settings] = {
        'amazon-electronics': _pretrained_on('amazon-electronics'),
        'ml-1m-sgnn': dict(penalty=0.05 / 2, **_pretrained_on('ml-1m-sgnn')),
    }
    presets: ClassVar[dict[str, Settings]] = {
        'rm': _learned_factors('rm'),
        'pe': _learned_factors('pe'),
    }

    lr: float = 5e-4
    warm_start: RankingRecipe | None = MFRecipe()

    def general(self, graph: PreparedGraph) -> Recipe:
        widths = dict.fromkeys(
            ['embedding_dim', 'factor_dim'], general_width(graph)
        )
        return general_softmax(_MeanSGNNRecipe(), graph, model_args=widths)

    def optimizer(self, model: SGNN) -> torch.optim.Optimizer:
        return WarmRMSprop(model.parameters(), self.lr)

    def loss(self, model: SGNN, graph: PreparedGraph, batch: Tensor) -> Tensor:
        loss = super().loss(model, graph, batch)
        if model.factors is None:
            return loss
        rows = Selection.of(graph, batch[0], batch[1:].flatten())
        factors = take_rows(model.factors.weight, rows.nodes)
        pos, neg = triple_scores(factors, rows)
        fit_error = ((1 - pos).square() + neg.square()).sum() / 2
        return (
            loss + fit_error + self.penalty * batch_penalty(factors, rows.uses)
        )

    @torch.no_grad()
    def start_from(self, model: SGNN, pretrained: Any, data: Graph) -> None:
        super().start_from(model, pretrained, data)
        if model.factors is None:
            return
        # The best approximation of that width to the pre-trained factors.
        table = model.embedding.weight
        width = min(model.factor_dim, table.size(1))
        if width < table.size(1):
            axes = torch.linalg.eigh(table.T @ table).eigenvectors
            table = table @ axes[:, -width:]
        model.factors.weight[:, :width] = table
