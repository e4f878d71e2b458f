import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from torch_geometric_rec.data.archive import is_storable
from torch_geometric_rec.data.prepared import Graph, GraphCache, PreparedGraph
from torch_geometric_rec.ops import Adjacency, pair_dot
from torch_geometric_rec.ops.dense import dot_scores
from torch_geometric_rec.ops.index import check_pairs
from torch_geometric_rec.ops.rows import take_rows, unit_rows
from torch_geometric_rec.ops.top_k import block_rows, top_k_of

from .selection import Selection, split_sides

MAX_RATING_LEVELS = 128

#: Gives a new ``[num_items, len(users)]`` block of scores for some users.
Scores = Callable[[Tensor], Tensor]


def _keeping_arguments(init: Callable) -> Callable:
    @functools.wraps(init)
    def call(self: 'GraphModel', *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        # With the defaults, which a later release may change.
        bound = inspect.signature(init).bind(self, *args, **kwargs)
        bound.apply_defaults()
        named: dict[str, Any] = {}
        for name, value in list(bound.arguments.items())[1:]:
            kind = bound.signature.parameters[name].kind
            if kind == inspect.Parameter.VAR_POSITIONAL and value:
                value = NotImplemented  # They have no names to be stored by.
            elif kind == inspect.Parameter.VAR_POSITIONAL:
                continue
            is_rest = kind == inspect.Parameter.VAR_KEYWORD
            named.update(value if is_rest else {name: value})
        self.arguments = named if is_storable(named) else None

    return call


class GraphModel(torch.nn.Module):
    r"""A model that takes its graph as an argument."""

    #: The numbers of users and items, if the model has weights per node.
    size: tuple[int, int] | None = None
    #: What the model was built with, unless that cannot be saved as data.
    arguments: dict[str, Any] | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if '__init__' in vars(cls):
            init = _keeping_arguments(vars(cls)['__init__'])
            cls.__init__ = init  # type: ignore[method-assign]

    def __init__(self) -> None:
        super().__init__()
        self._cache = GraphCache()

    def prepare(self, data: Graph) -> PreparedGraph:
        r"""The sorted form of :obj:`data`, reused while it is unchanged."""
        graph = self._cache.get(data)
        if self.size not in (None, (graph.num_users, graph.num_items)):
            raise ValueError(
                f'The model was built for (num_users, num_items) = '
                f'{self.size}, but the graph has '
                f'{(graph.num_users, graph.num_items)}'
            )
        return graph


class Ranker(GraphModel):
    r"""A model that scores every item for a user. A subclass only writes
    :meth:`scorer`.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
    """

    def __init__(self, num_users: int, num_items: int) -> None:
        super().__init__()
        self.num_users, self.num_items = num_users, num_items
        self.size = (num_users, num_items)

    def scorer(self, graph: PreparedGraph) -> Scores:
        r"""A function from user indices to a new tensor of their scores,
        :obj:`[num_items, len(users)]`.
        """
        raise NotImplementedError

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Scores the user-item pairs of :obj:`edge_label_index`."""
        graph = self.prepare(data)
        pairs = Adjacency(edge_label_index, graph.pairs.size)
        return pick_scores(self.scorer(graph), pairs)

    @torch.no_grad()
    def recommend(
        self, data: Graph, users: Tensor | None = None, k: int = 10
    ) -> tuple[Tensor, Tensor]:
        r"""The scores and indices of the :obj:`k` best items that each of
        :obj:`users` (default: all) has no edge with, as
        :func:`~torch_geometric_rec.ops.top_k` returns them. Dropout is off.
        """
        graph = self.prepare(data)
        with evaluating(self):
            scores, seen = self.scorer(graph), graph.pairs
            return top_k_of(scores, seen.size, k, graph.device, seen, users)


def pick_scores(scores: Scores, pairs: Adjacency) -> Tensor:
    """The scores of user-item pairs, from blocks of whole columns."""
    users, column = pairs.src.unique(return_inverse=True)
    step, order = block_rows(pairs.size[1]), column.argsort()
    places = order.split((column // step).bincount(minlength=1).tolist())
    outs = [
        scores(part)[pairs.dst[place], column[place] % step]
        for part, place in zip(users.split(step), places)
    ]
    return torch.cat(outs)[order.argsort()]


class RankingModel(Ranker):
    r"""A model that scores a pair by the dot product of two embeddings. A
    subclass only writes :meth:`embed`.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        popularity_power (float, optional): If given, in evaluation mode each
            item's embedding gets the length :obj:`degree ** popularity_power`.
            It suits the sampled softmax, which trains directions alone.
    """

    #: The largest share of the nodes that is worth embedding apart.
    max_selected_share = 0.5

    def __init__(
        self,
        num_users: int,
        num_items: int,
        popularity_power: float | None = None,
    ) -> None:
        super().__init__(num_users, num_items)
        self.popularity_power = popularity_power

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        r"""The embeddings of all nodes, users first. To save work it may
        return only those of :obj:`nodes`, the ones that the caller will read.
        """
        raise NotImplementedError

    def embed_nodes(self, graph: PreparedGraph, nodes: Tensor | None) -> Tensor:
        r"""Calls :meth:`embed`, and returns the rows of :obj:`nodes`, which
        are distinct and ascending.
        """
        out = self.embed(graph, nodes)
        if len(out) == graph.num_nodes:
            out = take_rows(out, nodes)
        elif nodes is None or len(out) != len(nodes):
            raise ValueError(
                f"'embed' must return a row for each of 'nodes' or for all "
                f'{graph.num_nodes} nodes (got {len(out)} rows)'
            )
        if self.training or self.popularity_power is None:
            return out
        degree = graph.pairs.degree()[1]
        if nodes is not None:
            degree = degree[nodes[nodes >= graph.num_users] - graph.num_users]
        user, item = split_sides(out, len(out) - len(degree))
        return torch.cat([user, self.scale_items(item, degree)])

    def scale_items(self, x: Tensor, degree: Tensor) -> Tensor:
        r"""Gives items' embeddings the lengths of :obj:`popularity_power`."""
        if self.popularity_power is None:
            return x
        length = degree.clamp(min=1).pow(self.popularity_power)
        return unit_rows(x) * length.unsqueeze(1).to(x.dtype)

    def get_embedding(self, data: Graph) -> tuple[Tensor, Tensor]:
        r"""The embeddings of all users, and those of all items."""
        return split_sides(
            self.embed_nodes(self.prepare(data), None), self.num_users
        )

    def forward(self, data: Graph, edge_label_index: Tensor) -> Tensor:
        r"""Scores the user-item pairs of :obj:`edge_label_index`."""
        check_pairs(edge_label_index, "'edge_label_index'")
        graph = self.prepare(data)
        user, item = edge_label_index
        batch = Selection.of(graph, user, item, self.max_selected_share)
        user, item = batch.split(self.embed_nodes(graph, batch.nodes))
        return pair_dot(user, item, torch.stack([batch.user, batch.item]))

    def scorer(self, graph: PreparedGraph) -> Scores:
        user, item = self.get_embedding(graph)
        return lambda users: dot_scores(user.index_select(0, users), item)


class RatingModel(GraphModel):
    r"""A model whose :obj:`forward(data, edge_label_index)` predicts ratings.

    Args:
        rating_levels (torch.Tensor or list): The possible ratings, ascending,
            as in :obj:`data.rating_levels`.
    """

    rating_levels: Tensor
    #: Whether it predicts on graphs with users and items that are new to it.
    inductive = False

    def __init__(self, rating_levels: Tensor | Sequence[float]) -> None:
        super().__init__()
        levels = torch.as_tensor(rating_levels, dtype=torch.float32).cpu()
        if levels.dim() != 1 or len(levels) == 0 or (levels.diff() <= 0).any():
            raise ValueError(
                "'rating_levels' must list the distinct ratings in ascending "
                'order, as data.rating_levels does'
            )
        self.register_buffer('rating_levels', levels.clone())

    def num_relations(self) -> int:
        r"""The number of levels, for models with weights for each."""
        if len(self.rating_levels) > MAX_RATING_LEVELS:
            raise ValueError(
                f'{type(self).__name__} has weights for each rating level and '
                f'takes at most {MAX_RATING_LEVELS} levels (got '
                f'{len(self.rating_levels)}). Apply transforms.BinRatings, or '
                f'use a ranking model'
            )
        return len(self.rating_levels)

    def level_map(self, graph: PreparedGraph) -> Tensor | None:
        r"""The model's index of each of the graph's levels, or :obj:`None` if
        the graph has one that the model lacks.
        """
        own, levels = self.rating_levels.float(), rating_levels_of(graph)
        if not torch.isin(levels, own).all():
            return None
        return torch.searchsorted(own, levels)


def rating_levels_of(graph: PreparedGraph) -> Tensor:
    if graph.rating_levels is None:
        raise ValueError(
            "A rating model needs a 'rating' on each edge. For implicit "
            'feedback, use a ranking model'
        )
    graph.check_ratings()
    return graph.rating_levels


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Switches dropout off, then puts each module back as it was."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training
