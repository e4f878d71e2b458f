"""Serves any model that embeds users and items apart."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import SIDES, Neighborhood
from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.dense import dot_scores
from torch_geometric_rec.ops.rows import unit_rows

from .base import Server


class EmbeddingServer(Server):
    """Nodes that have weights are embedded on the graph among them. Every
    other node is folded in from its edges with those.
    """

    def fold_in(
        self, history: Neighborhood, side: str, nodes: Tensor | None = None
    ) -> Tensor:
        """Embeds users or items from their history. ``nodes`` names them if
        they have weights.
        """
        raise NotImplementedError

    def block(self, user: Tensor, item: Tensor) -> Tensor:
        """The scores of all pairs of embeddings, ``[len(item), len(user)]``."""
        raise NotImplementedError

    def trained_tables(self) -> tuple[Tensor, Tensor]:
        return self.model.get_embedding(self.interactions.core)

    @cached_property
    def known(self) -> tuple[Tensor, Tensor]:
        # A copy: a model without layers hands out its own weights.
        user, item = (x.detach().clone() for x in self.trained_tables())
        return user, item

    @cached_property
    def tables(self) -> tuple[Tensor, ...]:
        return self.served_tables()

    def served_tables(self) -> tuple[Tensor, ...]:
        out = []
        for side, table, size in zip(SIDES, self.known, self.graph.pairs.size):
            if len(table) < size:
                new = torch.arange(len(table), size, device=table.device)
                rows = self.fold_in(self.history_of(side, new), side)
                table = torch.cat([table, rows])
            out.append(table)
        return tuple(out)

    def is_usable(self, items: Tensor) -> Tensor:
        return items < self.interactions.trained.num_items

    def scores(self, users: Tensor) -> Tensor:
        user, item = self.tables
        return self.block(user.index_select(0, users), item)

    def scores_for(self, items: Tensor, rating: Tensor) -> Tensor:
        types = None
        if self.graph.rating is not None:
            types = self.interactions.rating_types(rating)
        owner = torch.zeros_like(items)
        history = self._history('user', owner, 1, items, types, is_new=True)
        return self.block(self.fold_in(history, 'user'), self.tables[1])

    def similarities(self, items: Tensor) -> Tensor:
        return dot_scores(self._unit_items[items], self._unit_items)

    def explain(self, user: int, item: int) -> tuple[Tensor, Tensor]:
        target = self.tables[1][item : item + 1]
        edges = self.interactions.edges_of(user)
        items, types = self.graph.edge_index[1, edges], self.graph.rating_type
        is_new = user >= self.interactions.trained.num_users
        history = self._history(
            'user',
            torch.zeros_like(items),
            1,
            items,
            None if types is None else types[edges],
            is_new,
        )
        items = items[self.is_usable(items)]
        nodes = None if is_new else items.new_tensor([user])
        with torch.enable_grad():
            weight = target.new_ones(len(items), requires_grad=True)
            adjacency = Adjacency.of(history.adjacency, edge_weight=weight)
            history = history._replace(adjacency=adjacency)
            score = self.block(self.fold_in(history, 'user', nodes), target)
            return items, torch.autograd.grad(score.sum(), weight)[0]

    def history_of(
        self, side: str, nodes: Tensor, is_new: bool = True
    ) -> Neighborhood:
        """The served edges of these distinct, ascending users or items."""
        own, other = self.graph.edge_index.roll(SIDES.index(side), dims=0)
        mine, types = torch.isin(own, nodes), self.graph.rating_type
        return self._history(
            side,
            torch.searchsorted(nodes, own[mine]),
            len(nodes),
            other[mine],
            None if types is None else types[mine],
            is_new,
        )

    @cached_property
    def _unit_items(self) -> Tensor:
        return unit_rows(self.tables[1])

    def _history(
        self,
        side: str,
        owner: Tensor,
        num_owners: int,
        other: Tensor,
        types: Any,
        is_new: bool,
    ) -> Neighborhood:
        core = self.interactions.core
        node = other + (core.num_users if side == 'user' else 0)
        usable = other < (core.num_items if side == 'user' else core.num_users)
        sources, source = node[usable].unique(return_inverse=True)
        adjacency = Adjacency(
            torch.stack([source, owner[usable]]),
            (len(sources), num_owners),
            None if types is None else types[usable],
        )
        # Each newcomer counts its own edge, and is blind to the others.
        degree = core.adjacency.degree()[0][sources] + is_new
        return Neighborhood(adjacency, sources, (degree, adjacency.degree()[1]))
