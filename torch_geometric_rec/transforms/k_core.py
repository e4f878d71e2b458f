import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph
from torch_geometric_rec.data.graph import RATES
from torch_geometric_rec.data.interaction_data import InteractionData
from torch_geometric_rec.ops.checks import check_count


class KCore(BaseTransform):
    r"""Keeps the largest subgraph in which every user has at least :obj:`k`
    items, and every item at least :obj:`k` users.

    Only distinct training pairs count. The remaining nodes are renumbered;
    features, side graphs, raw ids and held-out pairs follow them.

    Args:
        k (int): The fewest items that a user may have.
        k_item (int, optional): The fewest users that an item may have.
            (default: :obj:`k`)
    """

    def __init__(self, k: int, k_item: int | None = None) -> None:
        self.k = k
        self.k_item = k if k_item is None else k_item
        check_count(self.k, 'k', minimum=0)
        check_count(self.k_item, 'k_item', minimum=0)

    def forward(self, data: HeteroData) -> HeteroData:
        data = as_interaction_graph(data)
        if not isinstance(data, InteractionData):
            # PyG's own `subgraph` does not renumber held-out pairs.
            data = InteractionData.from_dict(data.to_dict())

        sizes = [data['user'].num_nodes, data['item'].num_nodes]
        edge_index = data[RATES].edge_index
        user, item = edge_index.cpu().numpy()
        minimum = np.repeat([self.k, self.k_item], sizes)
        keep = torch.from_numpy(_peel(user, item + sizes[0], minimum))
        users, items = keep.to(edge_index.device).split(sizes)
        if not (users.any() and items.any()):
            raise ValueError(f"{self} leaves no interactions: lower 'k'")
        return data.subgraph({'user': users, 'item': items})

    def __repr__(self) -> str:
        return f'{self.__class__.__name__}(k={self.k}, k_item={self.k_item})'


def _peel(row: np.ndarray, col: np.ndarray, minimum: np.ndarray) -> np.ndarray:
    r"""Returns which nodes can keep their minimum degree."""
    from scipy.sparse import csr_array

    shape = (len(minimum), len(minimum))
    adj = csr_array((np.ones(len(row), dtype=bool), (row, col)), shape=shape)
    adj = adj + adj.T
    spare = np.diff(adj.indptr) - minimum
    removed = np.flatnonzero(spare < 0)
    # Each round visits only the edges of the nodes just removed. Recounting
    # all degrees would be quadratic on long chains.
    while len(removed) > 0:
        nodes, lost = np.unique(adj[removed].indices, return_counts=True)
        removed = nodes[(spare[nodes] >= 0) & (spare[nodes] < lost)]
        spare[nodes] -= lost
    return spare >= 0
