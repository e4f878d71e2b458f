"""The one graph format that datasets, transforms and models share."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

RATES = ('user', 'rates', 'item')
RATED_BY = ('item', 'rated_by', 'user')


def interaction_graph(
    edge_index: Tensor,
    num_users: int,
    num_items: int,
    *,
    rating: Tensor | None = None,
    time: Tensor | None = None,
    edge_label_index: Tensor | None = None,
    edge_label: Tensor | None = None,
    rating_levels: Tensor | None = None,
) -> HeteroData:
    r"""Builds the interaction graph from user-item pairs."""
    data = HeteroData()
    data['user'].num_nodes = num_users
    data['item'].num_nodes = num_items
    attrs = {}
    if rating is not None:
        rating = rating.float()
        if rating_levels is None:
            known = [rating] if edge_label is None else [rating, edge_label]
            rating_levels = torch.cat(known).unique()
        data.rating_levels = rating_levels
        attrs['rating'] = rating
        attrs['rating_type'] = torch.searchsorted(rating_levels, rating)
    if time is not None:
        attrs['time'] = time
    data[RATES].update(dict(edge_index=edge_index, **attrs))
    data[RATED_BY].update(dict(edge_index=edge_index.flip(0), **attrs))
    if edge_label_index is not None:
        data[RATES].edge_label_index = edge_label_index
    if edge_label is not None:
        data[RATES].edge_label = edge_label
    return data
