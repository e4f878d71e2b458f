from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric_rec.nn.models.base import Scores, pick_scores
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.top_k import top_k_of
from torch_geometric_rec.recommender.interactions import Interactions

#: Scores and item indices, best first, padded with -1.
Lists = tuple[Tensor, Tensor]

_PROPAGATING = ('lightgcn', 'lr-gccf', 'ngcf')
_EMBEDDING = (*_PROPAGATING, 'sgnn', 'mf')
_NEW_USERS = (
    *_EMBEDDING,
    'graph-filter',
    'popularity',
    'gc-mc',
    'igmc',
    'bias',
)
#: The models that support each call which not all do.
SUPPORT = {
    'recommend_for': _NEW_USERS,
    'add_interactions with new ids': _NEW_USERS,
    'explain': (*_PROPAGATING, 'graph-filter', 'gc-mc', 'igmc'),
    'similar_items': (*_EMBEDDING, 'graph-filter', 'gc-mc'),
    'embeddings': _EMBEDDING,
}


class Query(NamedTuple):
    """What a list may hold. ``banned`` follows from ``allow`` and ``deny``."""

    k: int
    exclude_seen: bool = True
    banned: Tensor | None = None
    has_allow_list: bool = False


class Server:
    """Answers for one model and one state of the interactions."""

    takes_new_nodes = True

    def __init__(self, model: Any, interactions: Interactions) -> None:
        self.model, self.interactions = model, interactions
        self.graph = interactions.graph

    def scores(self, users: Tensor) -> Tensor:
        """A new ``[num_items, len(users)]`` block."""
        raise NotImplementedError

    def scores_for(self, items: Tensor, rating: Tensor) -> Tensor:
        """The same for one new user with this history."""
        raise self.unsupported('recommend_for')

    def predict(self, pairs: Tensor) -> Tensor:
        return pick_scores(self.scores, Adjacency(pairs, self.graph.pairs.size))

    def explain(self, user: int, item: int) -> tuple[Tensor, Tensor]:
        """Items of the user's history, and the contribution of each."""
        raise self.unsupported('explain')

    def similarities(self, items: Tensor) -> Tensor:
        """A new ``[num_items, len(items)]`` block."""
        raise self.unsupported('similar_items')

    def embeddings(self) -> tuple[Tensor, Tensor]:
        raise self.unsupported('embeddings')

    def is_usable(self, items: Tensor) -> Tensor:
        """Which items of a history tell the model something."""
        return torch.ones_like(items, dtype=torch.bool)

    @cached_property
    def has_history(self) -> Tensor:
        user, item = self.graph.edge_index
        useful = user[self.is_usable(item)]
        return useful.bincount(minlength=self.graph.num_users) > 0

    def top(self, users: Tensor, query: Query) -> Lists:
        return self._top(self.scores, self.graph.pairs, users, query)

    def top_for(self, items: Tensor, rating: Tensor, query: Query) -> Lists:
        pairs = torch.stack([torch.zeros_like(items), items])
        seen = Adjacency(pairs, (1, self.graph.num_items))
        return self._top(
            lambda _: self.scores_for(items, rating), seen, None, query
        )

    def similar(self, items: Tensor, query: Query) -> Lists:
        size = (self.graph.num_items, self.graph.num_items)
        itself = Adjacency(items.expand(2, -1), size)
        return self._top(self.similarities, itself, items, query)

    def unsupported(self, call: str) -> NotImplementedError:
        name = type(self.model).__name__
        if getattr(self.model, 'num_layers', None) == 0:
            name += ' without layers (mf)'
        return NotImplementedError(
            f'This {name} does not support {call}. These '
            f'models do: {", ".join(SUPPORT[call])}'
        )

    def _top(
        self, scores: Scores, seen: Adjacency, rows: Tensor | None, query: Query
    ) -> Lists:
        return top_k_of(
            scores,
            seen.size,
            min(query.k, self.graph.num_items),
            self.graph.device,
            seen if query.exclude_seen else None,
            rows,
            query.banned,
        )


class PopularityServer(Server):
    """Also the fallback of every other model."""

    def scores(self, users: Tensor) -> Tensor:
        return self.graph.pairs.degree()[1].unsqueeze(1).repeat(1, len(users))

    def scores_for(self, items: Tensor, rating: Tensor) -> Tensor:
        return self.scores(items.new_zeros(1))

    def predict(self, pairs: Tensor) -> Tensor:
        return self.graph.pairs.degree()[1][pairs[1]]


class RankerServer(Server):
    """A model of which only its ``scorer`` is known."""

    takes_new_nodes = False

    @cached_property
    def _scorer(self) -> Scores:
        return self.model.scorer(self.graph)

    def scores(self, users: Tensor) -> Tensor:
        return self._scorer(users)
