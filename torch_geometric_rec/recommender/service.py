"""What all kinds of model share in serving: checks, fallbacks and caching."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric_rec.data.archive import sparse_parts
from torch_geometric_rec.nn import BiasBaseline, RatingModel
from torch_geometric_rec.nn.models.base import GraphModel, evaluating
from torch_geometric_rec.ops.recent import same_tensor

from .interactions import Interactions
from .servers import PopularityServer, Query, Server, server_for
from .servers.base import Lists


class Service:
    """A trained model with its interactions. The index -1 is an unknown id."""

    def __init__(self, model: GraphModel, interactions: Interactions) -> None:
        self.model, self.interactions = model, interactions
        self.rates = isinstance(model, RatingModel)
        self.device = interactions.trained.device
        self._server: Server | None = None
        self._copies: list[Tensor] | None = None

    def watch(self) -> None:
        """From now on others hold the model, and may change it."""
        self._server, self._copies = None, []

    def moved_to(self, interactions: Interactions) -> 'Service':
        """The same model with other interactions."""
        out = Service(self.model, interactions)
        if self._copies is not None:
            out.watch()
        return out

    def _weights_changed(self) -> bool:
        if self._copies is None:
            return False
        # By contents: fused optimisers and `.data` leave no other trace.
        weights = [*self.model.parameters(), *self.model.buffers()]
        if len(weights) == len(self._copies):
            if all(map(_same, weights, self._copies)):
                return False
        self._copies = [tensor.detach().clone() for tensor in weights]
        return True

    @contextmanager
    def server(self) -> Iterator[Server]:
        server = self._server
        # What is cached here must be able to serve `explain`'s gradients.
        with torch.inference_mode(False), torch.no_grad():
            if self._weights_changed() or server is None:
                self._server = server = server_for(
                    self.model, self.interactions
                )
            with evaluating(self.model):
                yield server

    def top(self, users: Tensor, query: Query) -> Lists:
        with self.server() as server:
            is_known = users >= 0
            is_warm = is_known & server.has_history[users]
            if is_warm.all():
                return self._within_scale(server.top(users, query))
            is_cold = is_known & ~is_warm
            popular = PopularityServer(self.model, self.interactions)
            nothing = users[:0]
            score, item = (
                x.repeat(len(users), 1)
                for x in popular.top_for(nothing, nothing, query)
            )
            warm = self._within_scale(server.top(users[is_warm], query))
            cold = popular.top(users[is_cold], query)
            for mask, (own_score, own_item) in (is_warm, warm), (is_cold, cold):
                padding = (0, item.size(1) - own_item.size(1))
                score[mask] = F.pad(own_score, padding).to(score)
                item[mask] = F.pad(own_item, padding, value=-1)
            return score, item

    def top_for(self, items: Tensor, rating: Tensor, query: Query) -> Lists:
        with self.server() as server:
            if server.is_usable(items).any():
                return self._within_scale(server.top_for(items, rating, query))
            popular = PopularityServer(self.model, self.interactions)
            return popular.top_for(items, rating, query)

    def predict(self, pairs: Tensor) -> Tensor:
        with self.server() as server:
            is_known = (pairs >= 0).all(dim=0)
            out = server.predict(pairs[:, is_known])
            if not is_known.all():
                guess = self._baseline(pairs).to(out)
                out = guess.masked_scatter_(is_known, out)
            return out.clamp(*self.interactions.scale) if self.rates else out

    def checked_ratings(self, rating: Tensor | None, count: int) -> Tensor:
        """The ratings of ``count`` new interactions, as the graph has them."""
        known = self.interactions.trained.rating
        if known is None or count == 0:
            return torch.ones(count, device=self.device)
        if rating is None and self.rates:
            raise ValueError(
                f'{type(self.model).__name__} predicts ratings, so it needs a '
                f'rating for each item'
            )
        low, high = self.interactions.scale
        if rating is None:
            return known.new_full((count,), high)
        rating = rating.to(known)
        outside = rating[~((rating >= low) & (rating <= high))]
        if self.rates and len(outside) > 0:
            raise ValueError(
                f'The rating {outside[0]:g} is outside the scale that the '
                f'model was trained on, {low:g} to {high:g}'
            )
        return rating.nan_to_num(high).clamp(low, high)

    def _within_scale(self, lists: Lists) -> Lists:
        if not self.rates:
            return lists
        return lists[0].clamp(*self.interactions.scale), lists[1]

    def _baseline(self, pairs: Tensor) -> Tensor:
        # A zero at the end of each table is what the index -1 reads.
        graph = self.interactions.graph
        if not self.rates:
            return F.pad(graph.pairs.degree()[1], (0, 1))[pairs[1]]
        levels: Any = graph.rating_levels
        mean, *biases = BiasBaseline(levels).biases(graph)
        user, item = (F.pad(b, (0, 1))[i] for b, i in zip(biases, pairs))
        return mean + user + item


def _same(a: Tensor, b: Tensor) -> bool:
    if a.layout != torch.strided:
        return all(map(same_tensor, sparse_parts(a)[:2], sparse_parts(b)[:2]))
    return same_tensor(a, b)
