from collections.abc import Sequence
from typing import Any

import torch
import torch_geometric.typing
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

from torch_geometric_rec.data.prepared import Graph, Neighborhood, PreparedGraph
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_count, check_positive
from torch_geometric_rec.ops.index import count_indices


class SampledGraph(PreparedGraph):
    r"""A graph that is too large to propagate whole in every step. Give it to
    a :class:`~torch_geometric_rec.nn.LayeredModel` or to
    :class:`~torch_geometric_rec.nn.GCMC` in place of the graph.

    In training mode the model then reads only a neighbourhood of the batch,
    drawn by PyG's :class:`~torch_geometric.loader.NeighborLoader`. Messages are
    normalised by the degrees of the whole graph, and scaled up by the share of
    a node's edges that was left out. In evaluation mode the model is exact,
    and embeds layer by layer.

    Args:
        data (HeteroData): The training graph.
        num_neighbors (int or list): The neighbours to draw per node, for all
            hops or for each, with :obj:`-1` for all.
        chunk_size (int, optional): The nodes that exact inference embeds at
            once. (default: :obj:`65536`)
    """

    def __init__(
        self,
        data: Graph,
        num_neighbors: int | Sequence[int],
        chunk_size: int = 65_536,
    ) -> None:
        pyg = torch_geometric.typing
        if not (pyg.WITH_PYG_LIB or pyg.WITH_TORCH_SPARSE):
            raise ImportError(
                "Sampling neighbours needs 'torch-sparse' or 'pyg-lib', and "
                'neither is installed: pip install setuptools wheel ninja && '
                'pip install --no-build-isolation torch-scatter torch-sparse'
            )
        whole = PreparedGraph.of(data).whole
        vars(self).update(vars(whole))
        self._whole = whole
        self.chunk_size = check_positive(chunk_size, 'chunk_size')
        self.num_neighbors = num_neighbors
        self._loaders: dict[int, Any] = {}

    @property
    def whole(self) -> PreparedGraph:
        return self._whole

    def neighborhood(
        self, nodes: Tensor | None, num_hops: int, training: bool
    ) -> Neighborhood:
        if not training or nodes is None or len(nodes) == 0:
            return self.whole.neighborhood(nodes, num_hops, training)
        if num_hops not in self._loaders:
            self._loaders[num_hops] = self._loader(num_hops)
        batch = self._loaders[num_hops](nodes.cpu()).to(self.device)
        degree = self.adjacency.degree()[1][batch.n_id]
        target = batch.edge_index[1]
        drawn = count_indices(target, len(degree))
        types = self.adjacency.edge_type
        adjacency = Adjacency(
            batch.edge_index,
            (len(degree), len(degree)),
            None if types is None else types[batch.e_id],
            degree[target] / drawn[target],
        )
        seeds = torch.arange(len(nodes), device=self.device)
        return Neighborhood(adjacency, batch.n_id, (degree, degree), seeds)

    def _loader(self, num_hops: int) -> NeighborLoader:
        counts = self.num_neighbors
        counts = counts if isinstance(counts, Sequence) else [counts] * num_hops
        if len(counts) != num_hops:
            raise ValueError(
                f"'num_neighbors' needs one count for each of the model's "
                f'{num_hops} hops (got {list(counts)})'
            )
        edge_index = self.adjacency.edge_index.cpu()
        return NeighborLoader(
            Data(edge_index=edge_index, num_nodes=self.num_nodes),
            [check_count(n, 'num_neighbors', minimum=-1) for n in counts],
        )
