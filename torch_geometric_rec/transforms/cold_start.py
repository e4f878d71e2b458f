import torch
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph
from torch_geometric_rec.data.graph import RATES
from torch_geometric_rec.ops.checks import check_count

from ._utils import (
    distinct_pairs,
    keep_edges,
    rank_in_group,
    shuffled,
)


class ColdStart(BaseTransform):
    r"""Leaves some random users only a few of their training pairs, as in the
    cold-start experiment of the `"Graph Convolutional Matrix Completion"
    <https://arxiv.org/abs/1706.02263>`_ paper.

    :obj:`data['user'].cold_mask` marks those users. Nodes, rating levels and
    held-out pairs stay as they are. Under one seed, a larger :obj:`num_users`
    adds to the users of a smaller one, whatever :obj:`num_ratings` is.

    Args:
        num_users (int): How many users to pick, among those with edges.
        num_ratings (int): How many pairs each of them keeps at most.
        seed (int, optional): Decides the draw. (default: :obj:`0`)
    """

    def __init__(self, num_users: int, num_ratings: int, seed: int = 0) -> None:
        check_count(num_users, 'num_users', minimum=0)
        check_count(num_ratings, 'num_ratings', minimum=0)
        self.num_users = num_users
        self.num_ratings = num_ratings
        self.seed = seed

    def forward(self, data: HeteroData) -> HeteroData:
        data = as_interaction_graph(data)
        edges, pair = distinct_pairs(data)
        user = data[RATES].edge_index[0, edges].long()
        degree = user.bincount(minlength=data['user'].num_nodes)

        generator = torch.Generator().manual_seed(self.seed)
        candidates = shuffled(len(degree), generator, degree)
        candidates = candidates[degree[candidates] > 0]
        if len(candidates) < self.num_users:
            raise ValueError(
                f"'num_users' is {self.num_users}, but only "
                f'{len(candidates)} users have edges'
            )
        cold = torch.zeros_like(degree, dtype=torch.bool)
        cold[candidates[: self.num_users]] = True
        data['user'].cold_mask = cold

        rank = rank_in_group(user, shuffled(len(user), generator, user))
        keep = ~cold[user] | (rank < self.num_ratings)
        return keep_edges(data, keep[pair])

    def __repr__(self) -> str:
        return (
            f'{self.__class__.__name__}(num_users={self.num_users}, '
            f'num_ratings={self.num_ratings}, seed={self.seed})'
        )
