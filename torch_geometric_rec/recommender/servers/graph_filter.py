from functools import cached_property

import torch
from torch import Tensor

from torch_geometric_rec.ops import Adjacency

from .base import RankerServer


class FilterServer(RankerServer):
    """The filter is linear in a history, so it takes any as it is."""

    takes_new_nodes = True

    def is_usable(self, items: Tensor) -> Tensor:
        return self._is_linked[items]

    @cached_property
    def _is_linked(self) -> Tensor:
        """The fitted items, and those that share a user with one."""
        user, item = self.graph.edge_index
        num_fitted = self.interactions.trained.num_items
        out = (
            torch.arange(self.graph.num_items, device=item.device) < num_fitted
        )
        if num_fitted < self.graph.num_items:
            out[item[torch.isin(user, user[out[item]])]] = True
        return out

    def scores_for(self, items: Tensor, rating: Tensor) -> Tensor:
        return self._filter(items, torch.zeros_like(items), 1)

    def similarities(self, items: Tensor) -> Tensor:
        owner = torch.arange(len(items), device=items.device).to(items)
        return self._filter(items, owner, len(items))

    def explain(self, user: int, item: int) -> tuple[Tensor, Tensor]:
        items = self.graph.edge_index[1, self.interactions.edges_of(user)]
        with torch.enable_grad():
            weight = torch.ones(len(items), device=items.device)
            owner = torch.zeros_like(items)
            score = self._filter(items, owner, 1, weight.requires_grad_())
            return items, torch.autograd.grad(score[item, 0], weight)[0]

    def _filter(
        self,
        items: Tensor,
        owner: Tensor,
        num_owners: int,
        weight: Tensor | None = None,
    ) -> Tensor:
        size = (self.graph.num_items, num_owners)
        history = Adjacency(torch.stack([items, owner]), size, None, weight)
        return self.model.filter(self.graph, history)
