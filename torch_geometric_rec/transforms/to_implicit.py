import torch
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph
from torch_geometric_rec.data.graph import RATED_BY, RATES
from torch_geometric_rec.data.interaction_data import label_keys

from ._utils import keep_edges


class ToImplicit(BaseTransform):
    r"""Turns ratings into implicit feedback: edges without ratings, and
    held-out pairs labelled with ones. All nodes stay.

    Args:
        min_rating (float, optional): If set, edges and held-out pairs with a
            lower rating are removed. (default: :obj:`None`)
    """

    def __init__(self, min_rating: float | None = None) -> None:
        self.min_rating = min_rating

    def forward(self, data: HeteroData) -> HeteroData:
        data = as_interaction_graph(data)
        if 'rating' not in data[RATES]:
            if self.min_rating is not None:
                raise ValueError(f"{self} needs edges with a 'rating'")
            return data

        if self.min_rating is not None:
            data = self._liked(data, self.min_rating)
        del data.rating_levels
        for store in (data[RATES], data[RATED_BY]):
            del store.rating, store.rating_type
        if 'edge_label' in data[RATES]:
            data[RATES].edge_label = torch.ones_like(data[RATES].edge_label)
        return data

    def _liked(self, data: HeteroData, min_rating: float) -> HeteroData:
        mask = data[RATES].rating >= min_rating
        if not mask.any():
            raise ValueError(f"{self} leaves no edges: lower 'min_rating'")
        data = keep_edges(data, mask)
        store = data[RATES]
        if 'edge_label' in store:
            mask = store.edge_label >= min_rating
            for key in label_keys(store):
                value = store[key]
                store[key] = value[:, mask] if 'index' in key else value[mask]
        return data

    def __repr__(self) -> str:
        return f'{self.__class__.__name__}(min_rating={self.min_rating})'
