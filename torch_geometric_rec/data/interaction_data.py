"""The container that keeps held-out pairs and raw ids right."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage
from torch_geometric.typing import EdgeType
from torch_geometric.utils import bipartite_subgraph

from .id_map import IdMap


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
        return ids_of_current_nodes(self._global_store.id_map, self)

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
            for key in held_out_attrs(store):
                del store[key]
        return out

    def subgraph(self, subset_dict: dict[str, Tensor]) -> 'InteractionData':
        r"""Returns the graph on the given nodes. Held-out pairs are renumbered
        like edges, and dropped if they lose an end.
        """
        out = HeteroData.subgraph(self.without_held_out(), subset_dict)
        for edge_type, store in self.edge_items():
            if not (held_out := held_out_attrs(store)):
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
            out[edge_type].update(held_out_attrs(store))
        return out

    def to_homogeneous(self, *args: Any, **kwargs: Any) -> Data:
        r"""Returns one graph over all nodes, users first, with one
        :obj:`edge_label` per held-out pair. The id map stays behind, as it
        numbers each node type from zero.
        """
        graph = self.without_held_out()
        graph.id_map = None
        held_out = [held_out_attrs(store) for store in self.edge_stores]
        for store, attrs in zip(graph.edge_stores, held_out):
            store.edge_label_index = attrs.get('edge_label_index')
        out = HeteroData.to_homogeneous(graph, *args, **kwargs)
        held_out = [attrs for attrs in held_out if attrs]
        for key in held_out[0] if held_out else ():
            if key != 'edge_label_index' and all(key in a for a in held_out):
                out[key] = torch.cat([attrs[key] for attrs in held_out])
        return out


def ids_of_current_nodes(id_map: Any, data: HeteroData) -> IdMap:
    # PyG slices `id_row` along with the nodes, wherever it drops some.
    rows = data.collect('id_row', allow_empty=True)
    return id_map.with_rows(rows) if rows else id_map


def label_keys(store: EdgeStorage) -> list[str]:
    return [key for key in store.keys() if key.startswith('edge_label')]


def held_out_attrs(store: EdgeStorage) -> dict[str, Tensor]:
    if 'edge_label_index' not in store:
        return {}
    return {key: store[key] for key in label_keys(store)}


torch.serialization.add_safe_globals([InteractionData])
