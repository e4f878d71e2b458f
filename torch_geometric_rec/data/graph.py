"""The one graph format that datasets, transforms and models share."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage
from torch_geometric.typing import EdgeType
from torch_geometric.utils import bipartite_subgraph

from .id_map import IdMap

RATES = ('user', 'rates', 'item')
RATED_BY = ('item', 'rated_by', 'user')

_PAIR_KEYS = ('edge_label_index', 'edge_label', 'edge_label_time')


class InteractionData(HeteroData):
    r"""A :class:`~torch_geometric.data.HeteroData` whose held-out pairs and
    raw ids stay right when the graph is cut or converted.

    PyG takes the held-out pairs (:obj:`edge_label_index` and the other
    :obj:`edge_label*` attributes) for edge attributes if the lengths happen
    to agree, and otherwise ignores them. Here they are a set of their own.
    Build one with :func:`interaction_graph`.
    """

    @property
    def id_map(self) -> IdMap:
        r"""The raw ids and titles of the nodes that the graph has now."""
        return _of_current_nodes(self._global_store.id_map, self)

    @id_map.setter
    def id_map(self, id_map: IdMap | None) -> None:
        rows = {}
        if id_map is not None:
            if not isinstance(id_map, IdMap):
                raise TypeError(
                    f"'id_map' must be an 'IdMap' (got {type(id_map)})"
                )
            for node_type in id_map.node_types:
                num_ids = id_map.num_nodes(node_type)
                num_nodes = self[node_type].num_nodes
                if num_ids != num_nodes:
                    raise ValueError(
                        f"'id_map' has {num_ids} '{node_type}' ids, but the "
                        f'graph has {num_nodes} such nodes'
                    )
                rows[node_type] = id_map.rows(node_type)
        for node_type, store in self.node_items():
            store.id_row = rows.get(node_type)
        self._global_store.id_map = id_map

    def __setattr__(self, key: str, value: Any) -> None:
        if key == 'id_map':
            object.__setattr__(self, key, value)  # PyG skips properties.
        else:
            super().__setattr__(key, value)

    def __getitem__(self, key: Any) -> Any:
        return self.id_map if key == 'id_map' else super().__getitem__(key)

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, value)

    def without_held_out(self) -> 'InteractionData':
        r"""Returns the graph without its held-out pairs, sharing tensors.

        :class:`~torch_geometric.transforms.RandomLinkSplit` needs this, as it
        reads :obj:`edge_label` as one label per edge.
        """
        out = copy.copy(self)
        for store in out.edge_stores:
            for key in _held_out(store):
                del store[key]
        return out

    def subgraph(self, subset_dict: dict[str, Tensor]) -> 'InteractionData':
        r"""Returns the graph on the given nodes. Held-out pairs are renumbered
        like edges, and dropped if they lose an end.
        """
        out = HeteroData.subgraph(self.without_held_out(), subset_dict)
        for edge_type, store in self.edge_items():
            if not (held_out := _held_out(store)):
                continue
            pairs, size = held_out.pop('edge_label_index'), store.size()
            subset = tuple(
                subset_dict.get(key, torch.arange(num, device=pairs.device))
                for key, num in zip(edge_type[::2], size)
            )
            out[edge_type].edge_label_index, _, mask = bipartite_subgraph(
                subset,
                pairs,
                relabel_nodes=True,
                size=size,
                return_edge_mask=True,
            )
            out[edge_type].update({k: v[mask] for k, v in held_out.items()})
        return out

    def edge_subgraph(
        self, subset_dict: dict[EdgeType, Tensor]
    ) -> 'InteractionData':
        r"""Returns the graph with the given edges and all held-out pairs."""
        out = HeteroData.edge_subgraph(self.without_held_out(), subset_dict)
        for edge_type, store in self.edge_items():
            out[edge_type].update(_held_out(store))
        return out

    def to_homogeneous(self, *args: Any, **kwargs: Any) -> Data:
        r"""Returns one graph over all nodes, users first, with one
        :obj:`edge_label` per held-out pair. The id map stays behind, as it
        numbers each node type from zero.
        """
        graph = self.without_held_out()
        graph.id_map = None
        held_out = [_held_out(store) for store in self.edge_stores]
        for store, attrs in zip(graph.edge_stores, held_out):
            store.edge_label_index = attrs.get('edge_label_index')
        out = HeteroData.to_homogeneous(graph, *args, **kwargs)
        held_out = [attrs for attrs in held_out if attrs]
        for key in held_out[0] if held_out else ():
            if key != 'edge_label_index' and all(key in a for a in held_out):
                out[key] = torch.cat([attrs[key] for attrs in held_out])
        return out


torch.serialization.add_safe_globals([InteractionData])


def interaction_graph(
    edge_index: Tensor,
    num_users: int,
    num_items: int,
    *,
    rating: Tensor | None = None,
    time: Tensor | None = None,
    edge_label_index: Tensor | None = None,
    edge_label: Tensor | None = None,
    edge_label_time: Tensor | None = None,
    rating_levels: Tensor | None = None,
    id_map: IdMap | None = None,
) -> InteractionData:
    r"""Builds the interaction graph from user-item pairs.

    The graph has the node types :obj:`'user'` and :obj:`'item'`, and each
    pair as an edge of both :obj:`('user', 'rates', 'item')` and
    :obj:`('item', 'rated_by', 'user')`. Held-out pairs are stored on the
    first of these.

    Args:
        edge_index (Tensor): The training pairs, :obj:`[2, num_edges]`, users
            in the first row. Users and items are each numbered from zero.
        num_users (int): The number of users.
        num_items (int): The number of items.
        rating (Tensor, optional): The rating of each training pair. Adds
            :obj:`rating` (float) and :obj:`rating_type` (its index in
            :obj:`data.rating_levels`) to the edges. (default: :obj:`None`)
        time (Tensor, optional): The time of each training pair.
            (default: :obj:`None`)
        edge_label_index (Tensor, optional): The held-out pairs,
            :obj:`[2, num_pairs]`. (default: :obj:`None`)
        edge_label (Tensor, optional): The rating of each held-out pair, or
            ones for implicit feedback. (default: :obj:`None`)
        edge_label_time (Tensor, optional): The time of each held-out pair.
            (default: :obj:`None`)
        rating_levels (Tensor, optional): The possible ratings, ascending. By
            default, the distinct values of :obj:`rating` and
            :obj:`edge_label`. (default: :obj:`None`)
        id_map (IdMap, optional): The raw ids. (default: :obj:`None`)
    """
    data = InteractionData()
    data['user'].num_nodes = _checked_count('num_users', num_users)
    data['item'].num_nodes = _checked_count('num_items', num_items)
    size = (num_users, num_items)

    edge_index = _checked_pairs('edge_index', edge_index, size)
    attrs = _checked_values('edge_index', edge_index, rating=rating, time=time)
    if edge_label_index is not None:
        pairs = _checked_pairs('edge_label_index', edge_label_index, size)
        held_out = _checked_values(
            'edge_label_index',
            pairs,
            edge_label=edge_label,
            edge_label_time=edge_label_time,
        )
        held_out = {'edge_label_index': pairs, **held_out}
    elif edge_label is None and edge_label_time is None:
        held_out = {}
    else:
        raise ValueError(
            "'edge_label' and 'edge_label_time' need 'edge_label_index'"
        )

    if rating is not None:
        if rating_levels is None:
            rating_levels = _levels(attrs['rating'], held_out.get('edge_label'))
        data.rating_levels = rating_levels.to(attrs['rating'])
        attrs['rating_type'] = _rating_type(attrs['rating'], data.rating_levels)
    data[RATES].update({'edge_index': edge_index, **attrs, **held_out})
    data[RATED_BY].update({'edge_index': edge_index.flip(0), **attrs})
    data.id_map = id_map
    return data


def as_interaction_graph(
    data: HeteroData, edge_type: EdgeType | None = None
) -> HeteroData:
    r"""Returns any bipartite graph in the format of :func:`interaction_graph`.

    A graph that has the format already is returned itself, in constant time.
    Any other is left unchanged, and shares its tensors with the result. Its
    reverse edges are rebuilt from the forward ones; node and edge attributes
    and user-user or item-item edges are kept. An :obj:`edge_label` with no
    :obj:`edge_label_index`, as in PyG's
    :class:`~torch_geometric.datasets.MovieLens`, is taken for the ratings.

    Args:
        data (HeteroData): The graph.
        edge_type (EdgeType, optional): The edge type that leads from users to
            items. Needed where the names do not tell. (default: :obj:`None`)
    """
    if not isinstance(data, HeteroData):
        raise TypeError(
            f"Expected a 'HeteroData' of users and items (got "
            f"'{type(data).__name__}'); build one with 'interaction_graph'"
        )
    stores = {key: s for key, s in data.edge_items() if 'edge_index' in s}
    if edge_type in (None, RATES) and _has_format(data, stores):
        return data

    edge_type, flipped = _find_edge_type(list(stores), edge_type)
    user, item = edge_type[::-2] if flipped else edge_type[::2]
    names = {user: 'user', item: 'item'}
    store = stores[edge_type]
    attrs = {
        key: value.flip(0) if flipped and key.endswith('index') else value
        for key, value in store.items()
    }
    if 'edge_label_index' not in attrs and 'edge_label' in attrs:
        attrs.setdefault('rating', attrs.pop('edge_label'))
    nodes = {key: s for key, s in data.node_items() if key in names}
    num_users, num_items = (
        nodes[key].num_nodes
        if key in nodes and nodes[key].can_infer_num_nodes
        else _num_nodes_in(attrs, row)
        for row, key in enumerate(names)
    )

    levels, label = getattr(data, 'rating_levels', None), None
    if 'edge_label' in attrs and not _is_binary(attrs['edge_label']):
        label = attrs['edge_label']
    if levels is None and 'rating' in attrs:
        levels = _levels(attrs['rating'], label)
    keys = ('rating', 'time', *_PAIR_KEYS)
    out = interaction_graph(
        attrs['edge_index'],
        num_users,
        num_items,
        rating_levels=levels,
        **{key: attrs.get(key) for key in keys},
    )

    for key, value in attrs.items():
        if key not in out[RATES] and key != 'rating_type':
            out[RATES][key] = value
            if key not in _held_out(store) and store.is_edge_attr(key):
                out[RATED_BY][key] = value
    for key, node_store in nodes.items():
        out[names[key]].update(node_store.to_dict())
    for (src, relation, dst), side in stores.items():
        if src == dst and src in names:
            out[names[src], relation, names[src]].update(side.to_dict())
    id_map = getattr(data, 'id_map', None)
    # After renaming, a map's node types could name the wrong side.
    usable = isinstance(id_map, IdMap) and (user, item) == RATES[::2]
    out.id_map = _of_current_nodes(id_map, data) if usable else None
    return out


def _of_current_nodes(id_map: Any, data: HeteroData) -> IdMap:
    # PyG slices `id_row` along with the nodes, wherever it drops some.
    rows = data.collect('id_row', allow_empty=True)
    return id_map.with_rows(rows) if rows else id_map


def _held_out(store: EdgeStorage) -> dict[str, Tensor]:
    if 'edge_label_index' not in store:
        return {}
    return {k: v for k, v in store.items() if k.startswith('edge_label')}


def _has_format(data: HeteroData, stores: dict[EdgeType, EdgeStorage]) -> bool:
    if RATES not in stores or RATED_BY not in stores:
        return False
    if not isinstance(data, InteractionData) and hasattr(data, 'id_map'):
        return False  # Only the subclass keeps its map in step with the nodes.
    nodes = dict(data.node_items())
    if not all(k in nodes and nodes[k].can_infer_num_nodes for k in RATES[::2]):
        return False
    forward, reverse = stores[RATES], stores[RATED_BY]
    # Unequal counts are what a split of one direction alone leaves behind.
    if forward.edge_index.shape != reverse.edge_index.shape:
        return False
    if 'rating' not in forward:
        return 'edge_label' not in forward or 'edge_label_index' in forward
    return hasattr(data, 'rating_levels') and all(
        key in store and store[key].shape == forward.edge_index.shape[1:]
        for store in (forward, reverse)
        for key in ('rating', 'rating_type')
    )


def _find_edge_type(
    edge_types: list[EdgeType], edge_type: EdgeType | None
) -> tuple[EdgeType, bool]:
    """Returns the interactions' type, and whether it starts at the items."""
    options = [key for key in edge_types if key[0] != key[2]]
    if edge_type is not None:
        if edge_type not in options:
            raise ValueError(
                f"'edge_type' must be one of the graph's edge types between "
                f'two node types, {options} (got {edge_type!r})'
            )
        return edge_type, False
    if not options:
        raise ValueError(
            f'The graph has no edges between two node types, one for users '
            f'and one for items (its edge types are {edge_types})'
        )
    if RATES in options:
        return RATES, False

    # `ToUndirected` copies only some attributes to its 'rev_' types.
    given = [key for key in options if not key[1].startswith('rev_')]
    clues = [('user', 0, False), ('user', 2, True)]
    clues += [('item', 2, False), ('item', 0, True)]
    for name, end, flipped in clues:
        found = [k for k in given if k[end].lower().removesuffix('s') == name]
        if len(found) == 1:
            return found[0], flipped
        if found:
            break
    raise ValueError(
        f"Cannot tell which edges lead from users to items: set 'edge_type' "
        f'to one of {options}, with the users first'
    )


def _num_nodes_in(attrs: dict[str, Tensor], row: int) -> int:
    pairs = [attrs[k] for k in ('edge_index', 'edge_label_index') if k in attrs]
    return max((int(p[row].max()) + 1 for p in pairs if p.numel()), default=0)


def _is_binary(label: Tensor) -> bool:
    """Tells link labels, as `RandomLinkSplit` writes them, from ratings."""
    return bool(((label == 0) | (label == 1)).all())


def _levels(rating: Tensor, edge_label: Tensor | None) -> Tensor:
    parts = [rating] if edge_label is None else [rating, edge_label]
    return torch.cat([part.float().unique() for part in parts]).unique()


def _rating_type(rating: Tensor, levels: Tensor) -> Tensor:
    if levels.dim() != 1 or not (levels[1:] > levels[:-1]).all():
        raise ValueError("'rating_levels' must be distinct and ascending")
    rating_type = torch.searchsorted(levels, rating)
    # The NaN stands past the last level, and equals no rating.
    padded = torch.cat([levels, levels.new_full((1,), float('nan'))])
    unknown = rating[padded[rating_type] != rating]
    if unknown.numel() > 0:
        raise ValueError(
            f"The rating {unknown[0]:g} is not among the 'rating_levels'"
        )
    return rating_type


def _checked_count(name: str, count: int) -> int:
    if count is None or count < 0 or count != int(count):
        raise ValueError(f"'{name}' must be a whole number (got {count})")
    return int(count)


def _checked_tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"'{name}' must be a tensor (got '{type(value).__name__}')"
        )
    return value.as_tensor() if isinstance(value, EdgeIndex) else value


def _checked_pairs(name: str, pairs: Tensor, size: tuple[int, int]) -> Tensor:
    pairs = _checked_tensor(name, pairs)
    if pairs.dim() != 2 or pairs.size(0) != 2:
        raise ValueError(
            f"'{name}' must have the shape [2, num_pairs] "
            f'(got {list(pairs.shape)})'
        )
    if pairs.numel() > 0:
        if pairs.is_floating_point() or pairs.dtype == torch.bool:
            raise TypeError(f"'{name}' must hold integers (got {pairs.dtype})")
        for side, index, count in zip(RATES[::2], pairs, size):
            low, high = map(int, index.aminmax())
            if low < 0 or high >= count:
                raise ValueError(
                    f"'{name}' holds the {side} {low if low < 0 else high}, "
                    f'but there are {count} {side}s, numbered from 0'
                )
    return pairs.long().contiguous()


def _checked_values(
    pairs_name: str, pairs: Tensor, **values: Tensor | None
) -> dict[str, Tensor]:
    """Returns the given per-pair tensors; all but times become floats."""
    out = {}
    for name, value in values.items():
        if value is None:
            continue
        value = _checked_tensor(name, value)
        if value.shape != pairs.shape[1:]:
            raise ValueError(
                f"'{name}' must hold one value for each of the "
                f"{pairs.size(1)} pairs in '{pairs_name}' "
                f'(got the shape {list(value.shape)})'
            )
        if not name.endswith('time'):
            value = value.float()
        if value.is_floating_point() and not value.isfinite().all():
            position = int((~value.isfinite()).nonzero()[0])
            raise ValueError(
                f"'{name}' must be finite (got {float(value[position])} at "
                f'position {position})'
            )
        out[name] = value.contiguous()
    return out
