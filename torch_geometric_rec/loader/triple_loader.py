from collections.abc import Iterator

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.ops.checks import check_choice, check_positive

from .negative_sampler import NegativeSampler, weighted_draws

# From here a graph outgrows the cache, and a batch is best read in order.
_MIN_SORTED_PAIRS = 2**22


class TripleLoader:
    r"""Batches of (user, positive item, negative item), each a tensor of
    shape :obj:`[3, batch_size]` on the graph's device. Negatives are fresh in
    every epoch. Users who have every item, or none, are left out.

    Args:
        data (HeteroData): The training graph.
        batch_size (int, optional): The triples per batch.
            (default: :obj:`2048`)
        sampling (str, optional): :obj:`"edge"` visits every pair in random
            order, as LR-GCCF and SGNN do. :obj:`"user"` draws as many users
            uniformly and then one item of each, as LightGCN does.
            :obj:`"distinct_user"` also avoids repeats within a batch where it
            can, as NGCF does. :obj:`"sqrt"` lies between the first two: it
            draws users by the square root of their degree.
            (default: :obj:`"edge"`)
        num_negatives (int, optional): The triples per pair and epoch.
            (default: :obj:`1`)
    """

    def __init__(
        self,
        data: Graph,
        batch_size: int = 2048,
        sampling: str = 'edge',
        num_negatives: int = 1,
    ) -> None:
        graph = PreparedGraph.of(data)
        self.batch_size = check_positive(batch_size, 'batch_size')
        self.sampling = check_choice(
            sampling, ('edge', 'user', 'distinct_user', 'sqrt'), 'sampling'
        )
        self._device = graph.edge_index.device
        self._sampler = sampler = graph.memo(
            'negative_sampler', lambda: NegativeSampler(graph)
        )
        usable = (sampler.degree > 0) & (sampler.degree < graph.num_items)
        self._users = usable.nonzero().view(-1)
        self._pairs = usable[sampler.user].nonzero().view(-1).int()
        self.num_triples = len(self._pairs) * check_positive(
            num_negatives, 'num_negatives'
        )
        if self.num_triples == 0:
            raise ValueError(
                'Cannot train a ranking: no user has both an item and an '
                'unseen item'
            )

    def __len__(self) -> int:
        return -(-self.num_triples // self.batch_size)

    def __iter__(self) -> Iterator[Tensor]:
        sampler = self._sampler
        for pair in self._pair_batches():
            user = sampler.user.index_select(0, pair).long()
            item = sampler.item.index_select(0, pair).long()
            yield torch.stack([user, item, sampler(user)]).to(self._device)

    def _pair_batches(self) -> Iterator[Tensor]:
        if self.sampling == 'edge':
            order = torch.randperm(self.num_triples, dtype=torch.int32)
            for part in order.split(self.batch_size):
                part = part % len(self._pairs)
                if len(self._pairs) >= _MIN_SORTED_PAIRS:
                    part.numpy().sort()
                yield self._pairs.index_select(0, part)
            return
        ptr, degree = self._sampler.ptr, self._sampler.degree
        bounds = degree[self._users].double().sqrt().cumsum(0)
        for start in range(0, self.num_triples, self.batch_size):
            count = min(self.batch_size, self.num_triples - start)
            if self.sampling == 'distinct_user' and count <= len(self._users):
                user = self._users[torch.randperm(len(self._users))[:count]]
            elif self.sampling == 'sqrt':
                user = self._users[weighted_draws(bounds, (count,))]
            else:
                user = self._users[torch.randint(len(self._users), (count,))]
            yield ptr[user] + torch.empty_like(user).random_() % degree[user]
