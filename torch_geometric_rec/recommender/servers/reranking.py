from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import IGMC, GraphFilter
from torch_geometric_rec.ops.top_k import top_k_of

from .base import Lists, Query, Server

NUM_CANDIDATES = 100
_PAIRS_PER_PASS = 2**20


class RerankingServer(Server):
    """Serves a rating model that scores one pair at a time. It ranks the allow
    list, or else the items that are closest to the user in the graph.
    """

    @property
    def takes_new_nodes(self) -> bool:  # type: ignore[override]
        return self.model.inductive

    def predict(self, pairs: Tensor) -> Tensor:
        return self._predict(self.graph, pairs)

    def top(self, users: Tensor, query: Query) -> Lists:
        return self._rerank(self.graph, users, query)

    def top_for(self, items: Tensor, rating: Tensor, query: Query) -> Lists:
        if not self.model.inductive:
            raise self.unsupported('recommend_for')
        served, (user, num_items) = self.interactions, self.graph.pairs.size
        pairs = torch.stack([torch.full_like(items, user), items])
        graph = served.merged(
            torch.cat([served.added, pairs], dim=1),
            torch.cat([served.added_rating, rating]),
            (user + 1, num_items),
        )
        return self._rerank(graph, pairs[0, :1], query)

    def explain(self, user: int, item: int) -> tuple[Tensor, Tensor]:
        if not isinstance(self.model, IGMC):
            raise self.unsupported('explain')
        items, share = self.model.item_contributions(self.graph, user, item)
        history = self.graph.edge_index[1, self.interactions.edges_of(user)]
        own = torch.isin(items, history)
        return items[own], share[own]

    @cached_property
    def _retriever(self) -> Any:
        three_hops = GraphFilter(*self.graph.pairs.size, 'gf-cf', rank=0)
        return three_hops.to(self.graph.device)

    def _predict(self, graph: PreparedGraph, pairs: Tensor) -> Tensor:
        parts = pairs.split(_PAIRS_PER_PASS, dim=1)
        return torch.cat([self.model(graph, part) for part in parts])

    def _rerank(
        self, graph: PreparedGraph, users: Tensor, query: Query
    ) -> Lists:
        width = graph.num_items
        width -= 0 if query.banned is None else len(query.banned)
        if not query.has_allow_list:
            width = min(width, max(query.k, NUM_CANDIDATES))
        width = max(width, 1)
        nearness = self._retriever.scorer(graph)
        tie_break = 1e-12 * graph.pairs.degree()[1].unsqueeze(1)
        found = []
        for part in users.split(max(1, _PAIRS_PER_PASS // width)):
            score, item = top_k_of(
                lambda rows: nearness(rows).add_(tie_break),
                graph.pairs.size,
                width,
                graph.device,
                graph.pairs if query.exclude_seen else None,
                part,
                query.banned,
            )
            row, place = (item >= 0).nonzero().T
            pairs = torch.stack([part[row], item[row, place]])
            score[row, place] = self._predict(graph, pairs).to(score)
            score, place = score.topk(min(query.k, width))
            found.append((score, item.gather(1, place)))
        score, item = (torch.cat(parts) for parts in zip(*found))
        return score, item
