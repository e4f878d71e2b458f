"""Scores a recommender on interactions that it has not seen."""

import warnings
from collections.abc import Sequence

import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import RATES
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.training.evaluation import (
    cutoffs,
    metric_names,
    ranking_metrics,
    rating_metrics,
    true_pairs,
)

from .raw_ids import joined
from .servers import Query
from .service import Service


def evaluate_held_out(
    service: Service,
    data: HeteroData,
    k: int | Sequence[int],
    metrics: Sequence[str] | None,
) -> dict[str, float]:
    names = metric_names(metrics or ('rmse' if service.rates else None))
    store, served = data[RATES], service.interactions
    pairs, rating = store.edge_index, store.get('rating')
    if 'edge_label_index' in store and store.edge_label_index.numel() > 0:
        pairs, rating = true_pairs(data)
    id_map, pairs = joined(served, data, pairs)
    pairs = pairs.to(service.device)

    width = id_map.num_nodes('item')
    keys = (pair_key(p, width) for p in (pairs, served.graph.edge_index))
    is_new = ~torch.isin(*keys)
    if not is_new.any():
        raise ValueError(
            'No pair is held out: the recommender already has all of them. Fit '
            'it on the other part of a split'
        )
    if num_seen := int((~is_new).sum()):
        warnings.warn(
            f'{num_seen:,} of {len(is_new):,} pairs are not scored, because '
            f'the recommender already has them',
            stacklevel=3,
        )
    pairs = pairs[:, is_new]
    size = pairs.new_tensor(served.size).unsqueeze(1)
    if not (pairs < size).all(dim=0).any():
        raise ValueError(
            'No held-out pair has both a known user and a known item. Are the '
            'columns and ids those that the recommender was fitted on?'
        )

    out = {}
    if 'rmse' in names:
        if not service.rates or rating is None:
            raise ValueError(
                "'rmse' needs held-out ratings, and a model that predicts "
                'ratings: gc-mc, igmc or bias'
            )
        prediction = service.predict(pairs.masked_fill(pairs >= size, -1))
        out.update(rating_metrics(prediction, rating.to(pairs.device)[is_new]))
    if names := [name for name in names if name != 'rmse']:
        users, row = pairs[0].unique(return_inverse=True)
        users = users.masked_fill(users >= served.size[0], -1)
        _, ranking = service.top(users, Query(max(cutoffs(k))))
        relevant = torch.stack([row, pairs[1]])
        out.update(ranking_metrics(ranking, relevant, k, names))
    return out
