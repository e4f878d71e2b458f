"""Builds a graph and its test set from one table of ratings."""

import math

import numpy as np
import torch

from torch_geometric_rec.data import IdMap, InteractionData, interaction_graph


def random_mask(size: int, ratio: float, seed: int) -> np.ndarray:
    r"""Returns a mask of a random share of the entries, rounded up."""
    count = math.ceil(round(ratio * size, 6))  # 0.07 * 100 is just over 7.
    mask = np.arange(size) < count
    # NumPy promises that this generator's numbers never change.
    np.random.RandomState(seed).shuffle(mask)
    return mask


def split_graph(
    pairs: np.ndarray,
    rating: np.ndarray,
    time: np.ndarray,
    test: np.ndarray,
    id_map: IdMap,
) -> InteractionData:
    r"""Returns the graph that holds out the ratings in the mask :obj:`test`."""
    train = ~test
    return interaction_graph(
        torch.from_numpy(pairs.compress(train, axis=1)),
        id_map.num_nodes('user'),
        id_map.num_nodes('item'),
        rating=torch.from_numpy(rating[train]),
        time=torch.from_numpy(time[train]),
        edge_label_index=torch.from_numpy(pairs.compress(test, axis=1)),
        edge_label=torch.from_numpy(rating[test]),
        edge_label_time=torch.from_numpy(time[test]),
        # The default, but several times faster than in torch.
        rating_levels=torch.from_numpy(np.unique(rating)),
        id_map=id_map,
    )
