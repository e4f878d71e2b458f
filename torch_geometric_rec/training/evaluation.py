from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATES, as_interaction_graph
from torch_geometric_rec.data.convert import is_binary
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.nn import Ranker
from torch_geometric_rec.nn.models.base import GraphModel, evaluating
from torch_geometric_rec.ops.checks import check_choice, check_positive

from .distributed import sharded

_METRICS = {
    'recall': 'LinkPredRecall',
    'ndcg': 'LinkPredNDCG',
    'precision': 'LinkPredPrecision',
    'f1': 'LinkPredF1',
    'map': 'LinkPredMAP',
    'mrr': 'LinkPredMRR',
    'hit_ratio': 'LinkPredHitRatio',
}


def ranking_metrics(
    ranking: Tensor,
    edge_label_index: Tensor,
    k: int | Sequence[int] = 20,
    metrics: Sequence[str] | None = None,
) -> dict[str, float]:
    r"""Scores ranked lists with PyG's metrics, as means over the rows that
    have a relevant item. Keys read :obj:`"recall@20"`.

    Args:
        ranking (torch.Tensor): A row of item indices per user, best first,
            padded with :obj:`-1`.
        edge_label_index (torch.Tensor): The relevant (row, item) pairs.
            Repeats count once.
        k (int or list, optional): The cut-offs. (default: :obj:`20`)
        metrics (list, optional): Any of :obj:`"recall"`, :obj:`"ndcg"`,
            :obj:`"precision"`, :obj:`"f1"`, :obj:`"map"`, :obj:`"mrr"` and
            :obj:`"hit_ratio"`. (default: recall and NDCG)
    """
    import torch_geometric.metrics as pyg

    lengths = cutoffs(k)
    collection = pyg.LinkPredMetricCollection(
        {
            f'{name}@{cutoff}': getattr(
                pyg, _METRICS[check_choice(name, _METRICS, 'metrics')]
            )(cutoff)
            for name in metric_names(metrics)
            for cutoff in lengths
        }
    ).to(ranking.device)
    # PyG would match -1 with the row above, so padding becomes an unused item.
    row, item = edge_label_index.long()
    unused = (
        int(torch.cat([item, ranking.flatten(), row.new_zeros(1)]).max()) + 1
    )
    missing = max(0, max(lengths) - ranking.size(1))
    ranking = torch.nn.functional.pad(ranking, (0, missing), value=-1)
    key = pair_key(edge_label_index, unused).unique()
    collection.update(
        ranking.masked_fill(ranking < 0, unused),
        torch.stack([key // unused, key % unused]),
    )
    return {name: float(value) for name, value in collection.compute().items()}


@torch.no_grad()
def evaluate(
    model: GraphModel,
    data: HeteroData,
    k: int | Sequence[int] = 20,
    metrics: Sequence[str] | None = None,
) -> dict[str, float]:
    r"""Scores a model on the held-out pairs of :obj:`data`, passing messages
    over its edges, with dropout off.

    A rating model gets :obj:`{"rmse": ...}`. A ranking model ranks, for each
    user with a held-out item, all items that the user has no edge with, and
    gets :func:`ranking_metrics`. In a graph without ratings, pairs labelled 0
    are negatives and do not count as relevant. With several processes, all call
    it and each scores a share.

    Args:
        model (torch.nn.Module): A ranking or a rating model.
        data (HeteroData): A graph with :obj:`edge_label_index`.
        k (int or list, optional): See :func:`ranking_metrics`.
        metrics (list, optional): See :func:`ranking_metrics`.
    """
    data = as_interaction_graph(data)
    pairs, label = true_pairs(data)
    if isinstance(model, Ranker):
        users, row = pairs[0].unique(return_inverse=True)
        length = max(cutoffs(k))
        ranking = sharded(lambda u: model.recommend(data, u, length)[1], users)
        return ranking_metrics(
            ranking, torch.stack([row, pairs[1]]), k, metrics
        )
    for name in metric_names(metrics or 'rmse'):
        check_choice(name, ['rmse'], 'metrics')
    if label is None:
        raise ValueError(
            "RMSE needs the held-out ratings in 'edge_label'. Split with "
            'InteractionSplit, which keeps them'
        )
    with evaluating(model):
        return rating_metrics(sharded(lambda p: model(data, p), pairs), label)


def rating_metrics(prediction: Tensor, rating: Tensor) -> dict[str, float]:
    error = prediction.double() - rating
    return {'rmse': float(error.square().mean().sqrt())}


def true_pairs(data: HeteroData) -> tuple[Tensor, Tensor | None]:
    """The held-out pairs that are no negatives, and their ratings, if any."""
    pairs, label = held_out_pairs(data)
    if label is not None and _marks_links(data, label):
        return pairs[:, label != 0], None
    return pairs, label


def held_out_pairs(data: HeteroData) -> tuple[Tensor, Tensor | None]:
    store = as_interaction_graph(data)[RATES]
    if 'edge_label_index' not in store or store.edge_label_index.numel() == 0:
        raise ValueError(
            "The graph has no held-out pairs in 'edge_label_index'. Split it "
            'with InteractionSplit'
        )
    label, rating = store.get('edge_label'), store.get('rating')
    if label is not None and rating is not None and len(rating) > 0:
        if label.min() == 0 < rating.min() and label.max() > rating.max():
            raise ValueError(
                "'edge_label' holds negatives and ratings raised by one. Pass "
                "neg_sampling_ratio=0 to 'RandomLinkSplit'"
            )
    return store.edge_label_index, label


def cutoffs(k: int | Sequence[int]) -> list[int]:
    return [
        check_positive(n, 'k') for n in torch.as_tensor(k).view(-1).tolist()
    ]


def metric_names(metrics: Sequence[str] | None) -> Sequence[str]:
    return (
        [metrics] if isinstance(metrics, str) else metrics or ('recall', 'ndcg')
    )


def _marks_links(data: HeteroData, label: Tensor) -> bool:
    """Whether labels are the zeros and ones that `RandomLinkSplit` writes."""
    levels = getattr(data, 'rating_levels', None)
    if levels is None or not is_binary(label):
        return levels is None
    off_scale = not torch.isin(label, levels).all()
    return off_scale or (len(label) > 20 and len(levels) > 2)
