"""The form in which models and loaders read a graph."""

from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.ops import Adjacency
from torch_geometric_rec.ops.index import checked_index
from torch_geometric_rec.ops.memo import Memo
from torch_geometric_rec.ops.recent import same_tensor

from .convert import as_interaction_graph
from .graph import RATES

SIDES = ('user', 'item')


def _contents(data: HeteroData) -> dict[str, Any]:
    """All that training may read. Held-out pairs are not part of it."""
    data = as_interaction_graph(data)
    out = {
        k: data[RATES].get(k) for k in ('edge_index', 'rating', 'rating_type')
    }
    out['rating_levels'] = getattr(data, 'rating_levels', None)
    for side in SIDES:
        out[f'num_{side}s'] = data[side].num_nodes
        out[f'{side}_x'] = data[side].get('x')
        similar = (side, 'similar_to', side)
        has_graph = similar in data.edge_types
        out[f'{side}_graph'] = data[similar].edge_index if has_graph else None
    return out


def _same(a: Any, b: Any) -> bool:
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return type(a) is type(b) and a == b
    if a.requires_grad or b.requires_grad or a.layout != torch.strided:
        return a is b  # These are kept by reference.
    return same_tensor(a, b)


def _snapshot(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    if value.requires_grad or value.layout != torch.strided:
        return value
    with torch.inference_mode(False):
        return value.clone()


class Neighborhood(NamedTuple):
    """The part of a graph that some nodes' embeddings are computed from.

    ``node_id`` names the node behind each source, and ``degree`` has the
    degrees in the whole graph; both are ``None`` if this is the whole graph.
    ``targets`` are the rows that were asked for, or ``None`` for all.
    """

    adjacency: Adjacency
    node_id: Tensor | None = None
    degree: tuple[Tensor, Tensor] | None = None
    targets: Tensor | None = None


class PreparedGraph:
    r"""A snapshot of the training edges of an interaction graph, which keeps
    all that is derived from them. Models and loaders take one wherever they
    take a :class:`~torch_geometric.data.HeteroData`, and then skip comparing
    it with the last graph that they saw.

    In :attr:`adjacency`, users come first and item :obj:`i` is node
    :obj:`num_users + i`.

    Args:
        data (HeteroData): Any bipartite graph.
    """

    #: If set, the graph is too large for more nodes to be embedded at once.
    chunk_size: int | None = None

    def __init__(self, data: HeteroData | dict[str, Any]) -> None:
        if isinstance(data, dict):  # Another graph's contents, which are fixed.
            contents = data
        else:
            contents = {k: _snapshot(v) for k, v in _contents(data).items()}
        self.contents = contents
        self.num_users: int = contents['num_users']
        self.num_items: int = contents['num_items']
        self.num_nodes = self.num_users + self.num_items
        self.edge_index: Tensor = contents['edge_index']
        self.rating: Tensor | None = contents['rating']
        self.rating_type: Tensor | None = contents['rating_type']
        self.rating_levels: Tensor | None = contents['rating_levels']
        self.memo = Memo()
        self.pairs: Adjacency = self.memo(
            'pairs',
            lambda: Adjacency(
                self.edge_index, (self.num_users, self.num_items)
            ),
        )

    @staticmethod
    def of(data: 'HeteroData | PreparedGraph') -> 'PreparedGraph':
        return data if isinstance(data, PreparedGraph) else PreparedGraph(data)

    @property
    def adjacency(self) -> Adjacency:
        r"""All pairs from user to item, then all from item to user."""

        def build() -> Adjacency:
            types = self.rating_type
            types = None if types is None else types.repeat(2)
            return Adjacency.of(self.pairs.undirected(), edge_type=types)

        return self.memo('adjacency', build)

    @property
    def device(self) -> torch.device:
        return self.edge_index.device

    @property
    def whole(self) -> 'PreparedGraph':
        r"""This graph without any sampling."""
        return self

    def neighborhood(
        self, nodes: Tensor | None, num_hops: int, training: bool
    ) -> Neighborhood:
        r"""What to propagate over to embed :obj:`nodes`: the whole graph."""
        return Neighborhood(self.adjacency, targets=nodes)

    def check_ratings(self) -> None:
        r"""Refuses rating types that an edit of the ratings has outdated."""

        def agree() -> bool:
            levels, types = self.rating_levels, self.rating_type
            if levels is None or types is None or self.rating is None:
                return True
            # A binned rating differs from its level, but not beyond the next.
            types = checked_index(types, len(levels), "'rating_type'")
            far = levels.new_full((1,), torch.inf)
            bounds = torch.cat([-far, levels, far])
            below, above = bounds[types], bounds[types + 2]
            return bool(((below < self.rating) & (self.rating < above)).all())

        if not self.memo('ratings_agree', agree):
            raise ValueError(
                "'rating' and 'rating_type' disagree. After changing ratings, "
                "build the graph again with 'interaction_graph'"
            )

    def features(self, side: str) -> Tensor | None:
        r"""The features of :obj:`"user"` or :obj:`"item"` nodes."""
        return self.contents[f'{side}_x']

    def side_graph(self, side: str) -> Tensor | None:
        r"""The :obj:`"similar_to"` edges among users or among items."""
        return self.contents[f'{side}_graph']

    def matches(self, data: HeteroData) -> bool:
        r"""Whether :obj:`data` has the same contents."""
        return all(
            _same(self.contents[key], value)
            for key, value in _contents(data).items()
        )


Graph: TypeAlias = HeteroData | PreparedGraph


class GraphCache:
    """The last graph that a model saw. Copies and pickles start empty."""

    def __init__(self) -> None:
        self._graph: PreparedGraph | None = None

    def get(self, data: Graph) -> PreparedGraph:
        graph = data if isinstance(data, PreparedGraph) else self._graph
        if graph is None or not (graph is data or graph.matches(data)):
            graph = PreparedGraph(data)
        self._graph = graph.whole
        return graph

    def __reduce__(self) -> tuple:
        return GraphCache, ()
