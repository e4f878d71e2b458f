"""What the transforms share."""

import copy

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data.graph import RATED_BY, RATES
from torch_geometric_rec.data.interaction_data import label_keys
from torch_geometric_rec.data.repeats import latest_edge, pair_key


def keep_edges(data: HeteroData, mask: Tensor) -> HeteroData:
    r"""Returns a copy with only the masked interactions, both ways."""
    out = copy.copy(data)
    index = mask.nonzero().view(-1)
    edge_index = data[RATES].edge_index.index_select(1, index)
    # The reverse edges are mirrored and not masked, because nothing says
    # that they came in the same order.
    del out[RATED_BY]
    out[RATES].edge_index = edge_index
    out[RATED_BY].edge_index = edge_index.flip(0)
    skip = ['edge_index', *label_keys(data[RATES])]
    for key, value in data[RATES].items():
        if key not in skip and getattr(value, 'shape', ())[:1] == mask.shape:
            out[RATES][key] = out[RATED_BY][key] = value[index]
    return out


def distinct_pairs(data: HeteroData) -> tuple[Tensor, Tensor]:
    r"""Returns each distinct pair's latest edge, and each edge's pair."""
    key = pair_key(data[RATES].edge_index, data['item'].num_nodes)
    latest = latest_edge(key, data[RATES].get('time'))
    is_latest = latest == torch.arange(len(key), device=key.device)
    return is_latest.nonzero().view(-1), (is_latest.cumsum(0) - 1)[latest]


def share(fraction: float, size: Tensor) -> Tensor:
    r"""Returns the product without the float error of :obj:`0.28 * 25 > 7`."""
    return (size.cpu().double() * fraction).round(decimals=6)


def shuffled(size: int, generator: torch.Generator, like: Tensor) -> Tensor:
    r"""Returns a permutation that is the same on every device."""
    return torch.randperm(size, generator=generator).to(like.device)


def rank_in_group(group: Tensor, order: Tensor) -> Tensor:
    r"""Counts from 0 within each group, visiting elements in this order."""
    ordered, perm = group[order].sort(stable=True)
    size = group.bincount()
    start = size.cumsum(0) - size
    rank = torch.empty_like(order)
    position = torch.arange(len(order), device=order.device)
    rank[order[perm]] = position - start[ordered]
    return rank
