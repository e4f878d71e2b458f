"""Graphs of several sizes and shapes, all with five rating levels."""

from collections.abc import Callable
from functools import partial

import torch
from options import open_dataset
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import interaction_graph

LEVELS = 5


def with_ratings(pairs: Tensor, num_users: int, num_items: int) -> HeteroData:
    levels = torch.arange(1.0, LEVELS + 1)
    rating = levels[torch.randperm(pairs.size(1)) % LEVELS]
    return interaction_graph(
        pairs, num_users, num_items, rating=rating, rating_levels=levels
    )


def skewed_pairs(num_users: int, num_items: int, num_pairs: int) -> Tensor:
    """Distinct pairs, with power-law degrees on both sides."""
    # The permutation keeps hubs from being neighbours in id.
    user, item = (
        torch.randperm(count)[(torch.rand(2 * num_pairs) ** 3 * count).long()]
        for count in (num_users, num_items)
    )
    key = (user * num_items + item).unique()
    key = key[torch.randperm(len(key))[:num_pairs]]
    return torch.stack([key // num_items, key % num_items])


def skewed(num_nodes: int, num_pairs: int, root: str) -> HeteroData:
    pairs = skewed_pairs(num_nodes, num_nodes, num_pairs)
    return with_ratings(pairs, num_nodes, num_nodes)


def benchmark(name: str, root: str) -> HeteroData:
    data = open_dataset(name, root)
    if 'rating' in data['rates']:
        return data
    sides = data['user'].num_nodes, data['item'].num_nodes
    return with_ratings(data['rates'].edge_index, *sides)


# Each pair is two directed edges.
GRAPHS: dict[str, Callable[[str], HeteroData]] = {
    'tiny': partial(skewed, 10, 20),
    'ml-100k': partial(benchmark, 'ml-100k'),
    'ml-1m': partial(benchmark, 'ml-1m'),
    'gowalla': partial(benchmark, 'gowalla'),
    'yelp2018': partial(benchmark, 'yelp2018'),
    'skewed': partial(skewed, 100_000, 5_000_000),
}
