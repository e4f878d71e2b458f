"""Brings other bipartite graphs into the one format."""

from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.data.storage import EdgeStorage
from torch_geometric.typing import EdgeType

from .graph import RATED_BY, RATES, distinct_levels, interaction_graph
from .id_map import IdMap
from .interaction_data import (
    InteractionData,
    held_out_attrs,
    ids_of_current_nodes,
)

_PAIR_KEYS = ('edge_label_index', 'edge_label', 'edge_label_time')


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
    if 'edge_label' in attrs and not is_binary(attrs['edge_label']):
        label = attrs['edge_label']
    if levels is None and 'rating' in attrs:
        levels = distinct_levels(attrs['rating'], label)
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
            if key not in held_out_attrs(store) and store.is_edge_attr(key):
                out[RATED_BY][key] = value
    for key, node_store in nodes.items():
        out[names[key]].update(node_store.to_dict())
    for (src, relation, dst), side in stores.items():
        if src == dst and src in names:
            out[names[src], relation, names[src]].update(side.to_dict())
    id_map = getattr(data, 'id_map', None)
    # After renaming, a map's node types could name the wrong side.
    usable = isinstance(id_map, IdMap) and (user, item) == RATES[::2]
    out.id_map = ids_of_current_nodes(id_map, data) if usable else None
    return out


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


def is_binary(label: Tensor) -> bool:
    """Tells link labels, as `RandomLinkSplit` writes them, from ratings."""
    return bool(((label == 0) | (label == 1)).all())
