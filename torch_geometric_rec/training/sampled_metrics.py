"""MRR and Hits@K against sampled negatives, by OGB's ``Evaluator``."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import (
    RATES,
    as_interaction_graph,
    interaction_graph,
)
from torch_geometric_rec.datasets.ogb_links import import_ogb
from torch_geometric_rec.loader import NegativeSampler
from torch_geometric_rec.nn.models.base import GraphModel, evaluating
from torch_geometric_rec.ops.checks import check_positive

from .evaluation import cutoffs, true_pairs
from .randomness import seeded

_PAIRS_PER_CALL = 2**21


def ogb_metrics(
    pos_score: Tensor, neg_score: Tensor, k: int | Sequence[int] = 10
) -> dict[str, float]:
    r"""Ranks positive pairs among negative ones with OGB's
    :class:`Evaluator`. Keys read :obj:`"mrr"` and :obj:`"hits@10"`.

    NaN scores and fewer than :obj:`k` negatives, which OGB would count as
    hits, are refused. Needs :obj:`ogb`.

    Args:
        pos_score (torch.Tensor): The scores of positives, :obj:`[num_pairs]`.
        neg_score (torch.Tensor): Either :obj:`[num_pairs, num_negatives]`,
            each positive's own negatives, as in :obj:`ogbl-citation2`; or
            :obj:`[num_negatives]`, shared by all, as in :obj:`ogbl-ddi`.
            Shared negatives give no MRR.
        k (int or list, optional): The cut-offs. (default: :obj:`10`)
    """
    lengths = cutoffs(k)
    _check_scores(pos_score, neg_score, max(lengths))
    scores = {'y_pred_pos': pos_score, 'y_pred_neg': neg_score}
    # The name of a dataset only picks the metric.
    if neg_score.dim() == 1:
        evaluator, out = import_ogb().Evaluator('ogbl-ddi'), {}
        for cutoff in lengths:
            evaluator.K = cutoff
            out.update(evaluator.eval(scores))
        return out
    evaluator = import_ogb().Evaluator('ogbl-citation2')
    inverse_rank = evaluator.eval(scores)['mrr_list']
    # OGB lists hits for three cut-offs only. Ties give it ranks in halves.
    rank = (2 / inverse_rank).round() / 2
    hits = {f'hits@{n}': float((rank <= n).float().mean()) for n in lengths}
    return {'mrr': float(inverse_rank.mean()), **hits}


@torch.no_grad()
def evaluate_sampled(
    model: GraphModel,
    data: HeteroData,
    k: int | Sequence[int] = 10,
    num_negatives: int = 100,
    seed: int = 0,
) -> dict[str, float]:
    r"""Ranks each held-out item of :obj:`data` among sampled negatives, with
    dropout off, and returns :func:`ogb_metrics`.

    Negatives are drawn uniformly, with replacement, from the items that the
    user has neither an edge nor a held-out pair with. The figures are far
    higher than those of :func:`evaluate`, which ranks all items.

    Args:
        model (torch.nn.Module): A ranking or a rating model.
        data (HeteroData): A graph with :obj:`edge_label_index`.
        k (int or list, optional): The cut-offs. (default: :obj:`10`)
        num_negatives (int, optional): The negatives per held-out pair.
            (default: :obj:`100`)
        seed (int, optional): Fixes the negatives, so that models meet the
            same ones. (default: :obj:`0`)
    """
    import_ogb()  # Fail before the work.
    num_negatives = check_positive(num_negatives, 'num_negatives')
    data = as_interaction_graph(data)
    pairs, _ = true_pairs(data)
    known = torch.cat([data[RATES].edge_index, pairs], dim=1)
    sampler = NegativeSampler(
        interaction_graph(known, data['user'].num_nodes, data['item'].num_nodes)
    )
    # Drawn before any scoring, which may use random numbers too.
    with seeded(seed, torch.device('cpu')):
        negatives = sampler(pairs[0].unsqueeze(1).repeat(1, num_negatives))

    step = max(1, _PAIRS_PER_CALL // (1 + num_negatives))
    scores = []
    with evaluating(model):
        for (user, pos), neg in zip(
            pairs.split(step, 1), negatives.split(step)
        ):
            item = torch.cat([pos.unsqueeze(1), neg], dim=1)
            index = torch.stack([user.unsqueeze(1).expand_as(item), item])
            scores.append(model(data, index.flatten(1)).view_as(item))
    score = torch.cat(scores)
    return ogb_metrics(score[:, 0], score[:, 1:], k)


def _check_scores(pos: Tensor, neg: Tensor, k: int) -> None:
    if (
        pos.dim() != 1
        or len(pos) == 0
        or neg.dim() == 0
        or neg.shape[:-1] not in ((), pos.shape)
    ):
        raise ValueError(
            f'Expected one or more positive scores of shape [num_pairs], and '
            f'negative ones of shape [num_negatives] or [num_pairs, '
            f'num_negatives] (got {list(pos.shape)} and {list(neg.shape)})'
        )
    if neg.size(-1) < k:
        raise ValueError(
            f'Hits@{k} needs at least {k} negatives, or every positive is a '
            f'hit (got {neg.size(-1)})'
        )
    if pos.isnan().any() or neg.isnan().any():
        raise ValueError('Cannot rank NaN scores. Has training diverged?')
