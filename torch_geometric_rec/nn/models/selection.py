from typing import NamedTuple

import torch
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.ops.index import checked_index, count_indices


class Selection(NamedTuple):
    """The nodes that a batch reads, so that only those are computed.

    ``nodes`` is ``None`` where all are computed. ``user`` and ``item`` are the
    batch's indices into the user and the item part of the result, and
    ``uses`` says how often each row occurs.
    """

    nodes: Tensor | None
    num_users: int
    user: Tensor
    item: Tensor
    uses: Tensor

    @staticmethod
    def of(
        graph: PreparedGraph, user: Tensor, item: Tensor, max_share: float = 0.5
    ) -> 'Selection':
        """Past ``max_share`` of the nodes, slicing would not pay."""
        user = checked_index(user, graph.num_users, 'User indices')
        item = checked_index(item, graph.num_items, 'Item indices')
        counts = (
            count_indices(user.view(-1), graph.num_users),
            count_indices(item.view(-1), graph.num_items),
        )
        count = torch.cat(counts)
        nodes = count.nonzero().view(-1)
        if (
            graph.chunk_size is None
            and len(nodes) > max_share * graph.num_nodes
        ):
            return Selection(None, graph.num_users, user, item, count)
        user_row, item_row = ((side > 0).cumsum(0) - 1 for side in counts)
        num_users = int(counts[0].count_nonzero())
        return Selection(
            nodes, num_users, user_row[user], item_row[item], count[nodes]
        )

    def split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The user and the item rows of the selected nodes' ``x``."""
        return split_sides(x, self.num_users)


def split_sides(x: Tensor, num_users: int) -> tuple[Tensor, Tensor]:
    # Unlike two slices, `split` needs no zero-filled gradient for each.
    user, item = x.split([num_users, x.size(0) - num_users])
    return user, item
