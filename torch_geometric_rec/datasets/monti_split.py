"""The file layout of the rating matrices that Monti et al. published."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data import IdMap, InteractionData, interaction_graph

from .benchmark import BenchmarkDataset

URL = (
    'https://raw.githubusercontent.com/muhanzhang/IGMC/'
    '5fa0e3cb1bdc46ffcb97fa6e0249a553e2e0b438/raw_data'
)


class MontiSplit(BenchmarkDataset):
    r"""A dataset in one MATLAB file of dense matrices."""

    #: The matrix that holds the side graph of each node type.
    side_matrices: dict[str, str]

    def __init__(
        self,
        root: str | os.PathLike[str],
        side_graphs: bool = False,
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        force_reload: bool = False,
    ) -> None:
        self.side_graphs = bool(side_graphs)
        super().__init__(root, transform, pre_transform, force_reload)

    @property
    def options(self) -> dict[str, Any]:
        return {'side_graphs': self.side_graphs}

    def read(self) -> InteractionData:
        ratings = self._matrix('M')
        num_users, num_items = ratings.shape
        train = self._matrix('Otraining').nonzero().t()
        test = self._matrix('Otest').nonzero().t()
        data = interaction_graph(
            train,
            num_users,
            num_items,
            rating=ratings[train[0], train[1]],
            edge_label_index=test,
            edge_label=ratings[test[0], test[1]],
            id_map=IdMap.identity(user=num_users, item=num_items),
        )
        if self.side_graphs:
            for node_type, name in self.side_matrices.items():
                edge_index = self._matrix(name).nonzero().t().contiguous()
                data[node_type, 'similar_to', node_type].edge_index = edge_index
        return data

    def _matrix(self, name: str) -> Tensor:
        import h5py

        with h5py.File(self.raw_paths[0], 'r') as file:
            # MATLAB stores columns first.
            return torch.from_numpy(file[name][()]).t()
