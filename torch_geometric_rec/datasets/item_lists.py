"""Builds implicit-feedback graphs from one list of items per user."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from torch_geometric_rec.data import IdMap, InteractionData, interaction_graph


def pairs_of(users: Iterable[int], item_lists: Sequence[list[int]]) -> Tensor:
    r"""Returns the :obj:`[2, num_pairs]` tensor of users and their items."""
    counts = [len(items) for items in item_lists]
    row = np.fromiter(users, np.int64).repeat(counts)
    col = np.fromiter(chain.from_iterable(item_lists), np.int64)
    return torch.from_numpy(np.stack([row, col]))


def implicit_graph(
    train: Tensor, held_out: Tensor, id_map: IdMap
) -> InteractionData:
    r"""Returns the graph of :obj:`train`, with labels of one."""
    return interaction_graph(
        train,
        id_map.num_nodes('user'),
        id_map.num_nodes('item'),
        edge_label_index=held_out,
        edge_label=torch.ones(held_out.size(1)),
        id_map=id_map,
    )
