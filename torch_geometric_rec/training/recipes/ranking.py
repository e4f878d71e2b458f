import dataclasses
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.loader import TripleLoader
from torch_geometric_rec.loader.negative_sampler import popular_items
from torch_geometric_rec.nn import RankingModel, bpr_loss
from torch_geometric_rec.nn.loss import check_temperature, log_partition
from torch_geometric_rec.nn.models.base import GraphModel, evaluating
from torch_geometric_rec.nn.models.selection import Selection
from torch_geometric_rec.ops import pair_dot
from torch_geometric_rec.ops.checks import check_choice, check_positive
from torch_geometric_rec.ops.dense import ROUND_ROWS
from torch_geometric_rec.ops.index import count_indices
from torch_geometric_rec.ops.rows import squared_norms, take_rows, unit_rows
from torch_geometric_rec.training.distributed import World, deal
from torch_geometric_rec.training.evaluation import evaluate

from .base import Recipe

# Small graphs still need several steps per epoch.
_MIN_STEPS_PER_EPOCH = 16
_MAX_BATCH_SIZE = 32_768


def batch_penalty(x: Tensor, uses: Tensor) -> Tensor:
    """Sums the squared norms of a batch's rows, once for each use."""
    return (squared_norms(x) * uses).sum()


def triple_scores(x: Tensor, batch: Selection) -> tuple[Tensor, Tensor]:
    """The positive and the negative scores of a selection of triples."""
    pairs = torch.stack([batch.user.repeat(2), batch.item])
    pos, neg = pair_dot(*batch.split(x), pairs).chunk(2)
    return pos, neg


@dataclasses.dataclass(frozen=True)
class RankingRecipe(Recipe):
    r"""Trains any :class:`~torch_geometric_rec.nn.RankingModel`.

    Args:
        objective (str): :obj:`"bpr"`, or :obj:`"softmax"` for
            :func:`~torch_geometric_rec.nn.sampled_softmax_loss`.
        batch_size (int, optional): The triples per step. (default: a
            sixteenth of an epoch, up to 32,768)
        sampling (str): See :class:`~torch_geometric_rec.loader.TripleLoader`.
        num_negatives (int): Likewise.
        num_shared_negatives (int): The items that each group of about 512 of
            a softmax batch's users share.
        negative_power (float): They are drawn in proportion to their degree to
            this power. The model's :obj:`popularity_power` makes up for it.
        temperature (float): That of the softmax.
        penalty (float): The weight of the squared norms of a batch's
            embeddings, which are divided by the batch size.
        penalize (str): The :obj:`"output"` embeddings, or the :obj:`"input"`
            ones in :obj:`model.embedding`.
        metric (str): What validation maximises, such as :obj:`"recall@20"`.
        warm_start (Recipe, optional): Trains a model first whose output
            embeddings become the initial :obj:`model.embedding`.
    """

    model_class: ClassVar[type[GraphModel]] = RankingModel

    epochs: int = 30
    eval_every: int = 5
    objective: str = 'bpr'
    batch_size: int | None = None
    sampling: str = 'user'
    num_negatives: int = 1
    num_shared_negatives: int = 512
    negative_power: float = 0.0
    temperature: float = 0.2
    penalty: float = 5e-5
    penalize: str = 'output'
    metric: str = 'recall@20'
    warm_start: 'RankingRecipe | None' = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice(self.objective, ('bpr', 'softmax'), 'objective')
        check_temperature(self.temperature)
        check_positive(self.num_shared_negatives, 'num_shared_negatives')
        check_choice(self.penalize, ('input', 'output'), 'penalize')
        if not self.metric.partition('@')[2].isdigit():
            raise ValueError(
                f"'metric' must read like 'recall@20' (got {self.metric!r})"
            )

    def general(self, graph: PreparedGraph) -> Recipe:
        # A step propagates over all edges, so their number must not grow.
        num_triples = graph.pairs.num_edges * self.num_negatives
        return self.replace(
            batch_size=max(-(-num_triples // _MIN_STEPS_PER_EPOCH), 256),
            eval_every=1,
            patience=4,
            metric='ndcg@20',
        )

    def loader(self, graph: PreparedGraph) -> TripleLoader:
        return TripleLoader(
            graph, self._batch_size(graph), self.sampling, self.num_negatives
        )

    def loss(self, model: Any, graph: PreparedGraph, batch: Tensor) -> Tensor:
        user, pos, neg = batch
        if self.objective == 'softmax':
            span = self._group_span(graph)
            shape = (-(-graph.num_users // span), self.num_shared_negatives)
            neg = popular_items(graph, shape, self.negative_power)
        items = torch.cat([pos, neg.view(-1)])
        rows = Selection.of(graph, user, items, model.max_selected_share)
        out = model.embed_nodes(graph, rows.nodes)
        if self.objective == 'bpr':
            loss = bpr_loss(*triple_scores(out, rows))
        else:
            loss = self._softmax_loss(out, rows, span, shape)
        if self.penalty == 0:
            return loss
        if self.penalize == 'input':
            out = take_rows(model.embedding.weight, rows.nodes)
        uses = rows.uses
        if self.objective == 'softmax':  # Shared negatives go free.
            index = rows.item[len(user) :] + rows.num_users
            uses = uses - count_indices(index, len(uses))
        return loss + self.penalty / len(user) * batch_penalty(out, uses)

    def _softmax_loss(
        self, out: Tensor, rows: Selection, span: int, shape: tuple[int, int]
    ) -> Tensor:
        # A user's denominator is computed once for all of their positives.
        users, items = rows.split(unit_rows(out))
        users = users / self.temperature
        pos, neg = rows.item.split([len(rows.user), shape[0] * shape[1]])
        # The counts end on the host, so a plain range need not leave it.
        ids = torch.arange(len(users)) if rows.nodes is None else rows.nodes
        counts = count_indices(ids[: len(users)] // span, shape[0])
        negatives = take_rows(items, neg).unflatten(0, shape)
        partition = log_partition(users, negatives, counts.tolist())
        score = pair_dot(users, items, torch.stack([rows.user, pos]))
        return bpr_loss(score, partition.index_select(0, rows.user.long()))

    def _group_span(self, graph: PreparedGraph) -> int:
        """The range of user indices that share one draw of negatives."""
        return ROUND_ROWS * -(-graph.num_users // self._batch_size(graph))

    def _batch_size(self, graph: PreparedGraph) -> int:
        if self.batch_size is not None:
            return self.batch_size
        num_triples = graph.pairs.num_edges * self.num_negatives
        share = -(-num_triples // _MIN_STEPS_PER_EPOCH)
        return min(max(share, 1), _MAX_BATCH_SIZE)

    def shard(
        self, graph: PreparedGraph, batch: Tensor, world: World
    ) -> tuple[Tensor, float]:
        share, weight = deal(torch.arange(batch.size(1)), world)
        return batch[:, share], weight

    def validate(
        self, model: Any, val: HeteroData
    ) -> tuple[float, dict[str, float]]:
        name, _, k = self.metric.partition('@')
        metrics = evaluate(model, val, int(k), [name])
        return metrics[self.metric], metrics

    def repeating(self, epoch: int, pretraining: Recipe | None) -> Recipe:
        return self.replace(stop_after=epoch, warm_start=pretraining)

    def pretraining(self, model: Any) -> Recipe | None:
        if self.warm_start is None:
            return None
        width = model.embedding.embedding_dim
        return self.warm_start.replace(model_args={'embedding_dim': width})

    @torch.no_grad()
    def start_from(self, model: Any, pretrained: Any, data: Graph) -> None:
        with evaluating(pretrained):
            model.embedding.weight.copy_(pretrained.embed(model.prepare(data)))
