import numpy as np
import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.ops.index import checked_index
from torch_geometric_rec.ops.jit import numba_kernel


@numba_kernel
def _unseen_items(
    ptr: np.ndarray,
    item: np.ndarray,
    num_items: int,
    user: np.ndarray,
    draw: np.ndarray,
) -> None:
    # Turns each draw into the user's unseen item of that rank. Bisection takes
    # bounded time, where rejection slows down as a user nears all items.
    for n in range(len(user)):
        start = ptr[user[n]]
        count = ptr[user[n] + 1] - start
        rank = draw[n] % (num_items - count)
        skipped = 0
        while count > 0:
            half = count >> 1
            middle = skipped + half
            below = item[start + middle] - middle <= rank
            skipped += below * (count - half)
            count = half
        draw[n] = rank + skipped


class NegativeSampler:
    r"""Draws, uniformly, items that a user has no training edge with. It
    never reads held-out pairs.

    Args:
        data (HeteroData): The training graph.

    Attributes:
        user (torch.Tensor): The user of each distinct pair, ascending.
        item (torch.Tensor): Its item.
        ptr (torch.Tensor): Where each user's pairs start.
    """

    def __init__(self, data: Graph) -> None:
        graph = PreparedGraph.of(data)
        self.num_users, self.num_items = graph.num_users, graph.num_items
        key = pair_key(graph.edge_index.cpu(), self.num_items).unique()
        self.user = (key // self.num_items).int()
        self.item = (key % self.num_items).int()
        self.degree = self.user.bincount(minlength=self.num_users)
        self.ptr = torch.cat([self.degree.new_zeros(1), self.degree.cumsum(0)])
        self._has_every_item = self.degree == self.num_items

    def __call__(self, user: Tensor) -> Tensor:
        r"""One negative item for each entry of :obj:`user`."""
        index = checked_index(user, self.num_users, 'User indices')
        index = index.cpu().view(-1)
        if self._has_every_item.any():
            full = index[self._has_every_item[index]]
            if len(full) > 0:
                raise ValueError(
                    f'User {int(full[0])} has every item, so no negative exists'
                )
        draw = torch.empty(len(index), dtype=torch.long).random_()
        _unseen_items(
            self.ptr.numpy(),
            self.item.numpy(),
            self.num_items,
            index.numpy(),
            draw.numpy(),
        )
        return draw.view(user.shape).to(user.device)


def popular_items(
    graph: PreparedGraph, shape: tuple[int, ...], power: float
) -> Tensor:
    """Items drawn in proportion to ``degree ** power``, seen ones included."""
    bounds = graph.memo(
        ('item_bounds', power),
        lambda: graph.pairs.degree()[1].cpu().double().pow(power).cumsum(0),
    )
    return weighted_draws(bounds, shape).to(graph.device)


def weighted_draws(bounds: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Indices drawn by the weights whose running sums are ``bounds``."""
    draws = torch.rand(shape, dtype=torch.double) * bounds[-1]
    return torch.searchsorted(bounds[:-1], draws, right=True)
