"""The interactions that a recommender serves from."""

import dataclasses
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric_rec.data import IdMap, PreparedGraph
from torch_geometric_rec.data.prepared import SIDES
from torch_geometric_rec.data.repeats import latest_edge, pair_key

MAX_INTERACTIONS = 100_000_000
MAX_NODES = 20_000_000


def check_limits(num_edges: int, num_nodes: int) -> None:
    if num_edges > MAX_INTERACTIONS or num_nodes > MAX_NODES:
        raise ValueError(
            f'A Recommender takes up to {MAX_INTERACTIONS:,} interactions and '
            f'{MAX_NODES:,} users and items (got {num_edges:,} and '
            f'{num_nodes:,}). Thin the data with transforms.KCore, or train '
            f"with 'fit'"
        )


@dataclasses.dataclass(frozen=True)
class Interactions:
    """The graph that the model was trained on, and the pairs added since. In
    ``id_map``, new users and items follow the trained ones.
    """

    trained: PreparedGraph
    id_map: IdMap
    added: Tensor
    added_rating: Tensor

    @staticmethod
    def of(trained: PreparedGraph, id_map: IdMap) -> 'Interactions':
        no_pairs = trained.edge_index[:, :0]
        return Interactions(trained, id_map, no_pairs, no_pairs[0].float())

    def extended(
        self, id_map: IdMap, pairs: Tensor, rating: Tensor
    ) -> 'Interactions':
        """With these pairs too. They replace earlier ratings of theirs."""
        pairs = torch.cat([self.added, pairs.to(self.added)], dim=1)
        rating = torch.cat([self.added_rating, rating.to(self.added_rating)])
        keep = latest_edge(pair_key(pairs, id_map.num_nodes('item'))).unique()
        out = Interactions(self.trained, id_map, pairs[:, keep], rating[keep])
        check_limits(self.trained.pairs.num_edges + len(keep), sum(out.size))
        return out

    def to(self, device: torch.device | str) -> 'Interactions':
        contents = {
            key: value.to(device) if isinstance(value, Tensor) else value
            for key, value in self.trained.contents.items()
        }
        added = (self.added.to(device), self.added_rating.to(device))
        return Interactions(PreparedGraph(contents), self.id_map, *added)

    @property
    def size(self) -> tuple[int, int]:
        return self.id_map.num_nodes('user'), self.id_map.num_nodes('item')

    @cached_property
    def graph(self) -> PreparedGraph:
        """All interactions."""
        return self.merged(self.added, self.added_rating, self.size)

    @cached_property
    def core(self) -> PreparedGraph:
        """The interactions among the users and items that have weights."""
        size = self.trained.pairs.size
        if size == self.size:
            return self.graph
        among = (self.added[0] < size[0]) & (self.added[1] < size[1])
        return self.merged(self.added[:, among], self.added_rating[among], size)

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest rating. Binning may have levels inside."""
        known: Any = [self.trained.rating, self.trained.rating_levels]
        low, high = torch.cat(known).aminmax()
        return float(low), float(high)

    def rating_types(self, rating: Tensor) -> Tensor:
        """The nearest level of each rating."""
        levels: Any = self.trained.rating_levels
        return torch.bucketize(rating, (levels[1:] + levels[:-1]) / 2)

    def edges_of(self, user: int) -> Tensor:
        """The positions of a user's edges in ``graph``."""
        ptr, _, order, _ = self.graph.pairs.matrix().csr(transpose=True)
        return order[ptr[user] : ptr[user + 1]].long()

    def merged(
        self, pairs: Tensor, rating: Tensor, size: tuple[int, int]
    ) -> PreparedGraph:
        """The trained graph with these pairs, between ``size`` nodes."""
        old = self.trained
        if pairs.numel() == 0 and size == old.pairs.size:
            return old
        keys = (pair_key(index, size[1]) for index in (old.edge_index, pairs))
        keep = ~torch.isin(*keys)
        new = {'edge_index': pairs}
        if old.rating is not None:
            new.update(rating=rating, rating_type=self.rating_types(rating))
        contents = dict(old.contents)
        for key, value in new.items():
            contents[key] = torch.cat([contents[key][..., keep], value], dim=-1)
        for side, count in zip(SIDES, size):
            contents[f'num_{side}s'] = count
            if (x := old.features(side)) is not None and len(x) < count:
                blank = (0, 0, 0, count - len(x))
                contents[f'{side}_x'] = F.pad(x.to_dense(), blank)
        return PreparedGraph(contents)
