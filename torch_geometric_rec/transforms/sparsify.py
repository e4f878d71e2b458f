import torch
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph

from ._utils import distinct_pairs, keep_edges, share, shuffled


class Sparsify(BaseTransform):
    r"""Keeps a random share of the training pairs, as in the sparsity
    experiment of the `"Inductive Matrix Completion Based on Graph Neural
    Networks" <https://arxiv.org/abs/1904.12058>`_ paper.

    Nodes, rating levels and held-out pairs stay as they are. Under one seed,
    a smaller ratio keeps a subset of what a larger one keeps.

    Args:
        ratio (float): The share to keep, in :math:`(0, 1]`. The count is
            rounded up.
        seed (int, optional): Decides the draw. (default: :obj:`0`)
    """

    def __init__(self, ratio: float, seed: int = 0) -> None:
        if not 0 < ratio <= 1:
            raise ValueError(f"'ratio' must be in (0, 1] (got {ratio!r})")
        self.ratio = ratio
        self.seed = seed

    def forward(self, data: HeteroData) -> HeteroData:
        data = as_interaction_graph(data)
        edges, pair = distinct_pairs(data)
        generator = torch.Generator().manual_seed(self.seed)
        rank = shuffled(len(edges), generator, edges)
        count = int(share(self.ratio, torch.tensor(len(edges))).ceil())
        return keep_edges(data, rank[pair] < count)

    def __repr__(self) -> str:
        return f'{self.__class__.__name__}({self.ratio}, seed={self.seed})'
