from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.checks import check_positive


class RatingBatch(NamedTuple):
    r"""User-item :obj:`pairs`, which rating models take in place of an
    :obj:`edge_label_index`, with their ratings and their positions among the
    training edges.
    """

    #: Users in row 0 and items in row 1, or an adjacency of them.
    pairs: Tensor | Adjacency
    #: The rating of each pair.
    rating: Tensor
    #: Where the pairs are among the training edges.
    position: Tensor | slice


class RatingLoader:
    r"""The training ratings as :class:`RatingBatch` objects, shuffled in
    every epoch.

    Args:
        data (HeteroData): The training graph.
        batch_size (int, optional): The pairs per batch. By default one batch
            has them all, as an :class:`~torch_geometric_rec.ops.Adjacency`.
        drop_last (bool, optional): Whether to drop a last, smaller batch.
            (default: :obj:`False`)
    """

    def __init__(
        self,
        data: Graph,
        batch_size: int | None = None,
        drop_last: bool = False,
    ) -> None:
        self._graph = PreparedGraph.of(data)
        if self._graph.rating is None or len(self._graph.rating) == 0:
            raise ValueError('The graph has no ratings to train on')
        self._rating = self._graph.rating
        if batch_size is not None:
            check_positive(batch_size, 'batch_size')
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __len__(self) -> int:
        if self.batch_size is None:
            return 1
        whole, rest = divmod(len(self._rating), self.batch_size)
        return max(1, whole + (rest > 0 and not self.drop_last))

    def __iter__(self) -> Iterator[RatingBatch]:
        if self.batch_size is None:
            yield RatingBatch(self._graph.pairs, self._rating, slice(None))
            return
        order = torch.randperm(len(self._rating)).to(self._rating.device)
        for part in order.split(self.batch_size)[: len(self)]:
            pairs = self._graph.edge_index[:, part]
            yield RatingBatch(pairs, self._rating[part], part)
