"""Translates between node indices and the ids that users know."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

_MAX_IDS_SHOWN = 5


class IdMap:
    r"""The raw ids and titles of the nodes of a graph, per node type.

    The ids of one node type are all integers, of any size, or all strings,
    and come back exactly as given. A map never changes once it is built.
    :obj:`data.id_map` describes the nodes that :obj:`data` has now, also
    after :obj:`data.subgraph(...)` or in a sampled batch.

    Args:
        ids (Mapping[str, array-like]): For each node type, the distinct raw
            ids in node order.
        titles (Mapping[str, array-like], optional): For some node types, one
            title per node. A missing one becomes :obj:`''`.
            (default: :obj:`None`)

    Example:
        >>> id_map = IdMap({'user': ['007', '7'], 'item': [30, 10, 20]})
        >>> id_map.to_index('item', [10, 20])
        tensor([1, 2])
        >>> id_map.to_raw('user', [0]).tolist()
        ['007']
    """

    def __init__(
        self,
        ids: Mapping[str, Any],
        titles: Mapping[str, Any] | None = None,
    ) -> None:
        self._tables = {
            node_type: _Table(_checked_ids(node_type, values))
            for node_type, values in ids.items()
        }
        # The table rows of the nodes, for the types that `select` narrowed.
        self._rows: dict[str, Tensor] = {}
        for node_type, values in (titles or {}).items():
            table = self._table(node_type)
            table.titles = _objects(
                [v if isinstance(v, str) else '' for v in values]
            )
            if len(table.titles) != len(table.ids):
                raise ValueError(
                    f'Got {len(table.titles)} titles for '
                    f"{len(table.ids)} '{node_type}' ids"
                )

    @classmethod
    def identity(cls, **num_nodes: int) -> 'IdMap':
        r"""Returns the map whose raw ids are the node indices, as in
        :obj:`IdMap.identity(user=943, item=1682)`.
        """
        return cls({key: np.arange(num) for key, num in num_nodes.items()})

    @property
    def node_types(self) -> list[str]:
        r"""The node types that have raw ids."""
        return list(self._tables)

    def num_nodes(self, node_type: str) -> int:
        r"""Returns the number of nodes of a type."""
        return len(self._rows.get(node_type, self._table(node_type).ids))

    def to_index(self, node_type: str, ids: Any, strict: bool = True) -> Tensor:
        r"""Returns the node index of each raw id, in the shape of :obj:`ids`.

        Args:
            node_type (str): The node type.
            ids (array-like): One raw id, or any number of them.
            strict (bool, optional): If :obj:`True`, an unknown id raises a
                :class:`KeyError`; otherwise its index is :obj:`-1`.
                (default: :obj:`True`)
        """
        table, ids = self._table(node_type), id_array(ids)
        index = torch.from_numpy(table.find(ids.reshape(-1))).long()
        if node_type in self._rows:
            rows = self._rows[node_type].cpu()
            # One spare entry at the end, so that -1 stays -1.
            inverse = torch.full((len(table.ids) + 1,), -1)
            inverse[rows] = torch.arange(len(rows))
            index = inverse[index]
        index = index.view(ids.shape)
        if strict and (index < 0).any():
            unknown = list(dict.fromkeys(ids[(index < 0).numpy()].tolist()))
            message = f'Unknown {node_type} ids: {_listed(unknown)}'
            if isinstance(unknown[0], str) != table.has_strings:
                kind = 'strings' if table.has_strings else 'integers'
                message += f' (the known ids are {kind})'
            raise KeyError(message)
        return index

    def to_raw(self, node_type: str, index: Any = None) -> np.ndarray:
        r"""Returns the raw ids of the nodes :obj:`index`, or of all nodes."""
        return self._table(node_type).ids[self.rows(node_type, index).numpy()]

    def has_titles(self, node_type: str) -> bool:
        r"""Returns whether the nodes of a type have titles."""
        return self._table(node_type).titles is not None

    def titles(self, node_type: str, index: Any = None) -> np.ndarray:
        r"""Returns the titles of the nodes :obj:`index`, or of all nodes."""
        titles = self._table(node_type).titles
        if titles is None:
            raise KeyError(f"The '{node_type}' nodes have no titles")
        return titles[self.rows(node_type, index).numpy()]

    def select(self, subset_dict: Mapping[str, Any]) -> 'IdMap':
        r"""Returns the map of some of the nodes, numbered from zero.

        Args:
            subset_dict (Mapping[str, Tensor]): The nodes to keep, as indices
                or as a mask. Other node types are kept whole.
        """
        rows = {key: self.rows(key, v) for key, v in subset_dict.items()}
        return self.with_rows({**self._rows, **rows})

    def rows(self, node_type: str, index: Any = None) -> Tensor:
        r"""Returns where the nodes :obj:`index`, or all nodes, stood when the
        map was built, that is before any :meth:`select`.
        """
        num_nodes, rows = self.num_nodes(node_type), self._rows.get(node_type)
        if index is None:
            index = torch.arange(num_nodes)
        else:
            index = _checked_index(node_type, index, num_nodes)
        return index if rows is None else rows.cpu()[index]

    def with_rows(self, rows_dict: Mapping[str, Tensor]) -> 'IdMap':
        r"""Returns the map of the nodes with the given :meth:`rows`."""
        out = object.__new__(type(self))
        out._tables, out._rows = self._tables, dict(rows_dict)
        return out

    def to_dict(self) -> dict[str, Any]:
        r"""Returns the map as tensors and plain values, which
        :obj:`torch.load(weights_only=True)` reads.
        """
        tables = self._tables.items()
        return {
            'ids': {key: _pack(table.ids) for key, table in tables},
            'titles': {
                key: _pack(table.titles)
                for key, table in tables
                if table.titles is not None
            },
            'rows': {key: rows.cpu() for key, rows in self._rows.items()},
        }

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> 'IdMap':
        r"""Builds a map from the result of :meth:`to_dict`."""
        out = object.__new__(cls)
        out.__setstate__(state)
        return out

    def __getstate__(self) -> dict[str, Any]:
        return self.to_dict()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._tables = {k: _Table(_unpack(v)) for k, v in state['ids'].items()}
        for node_type, titles in state['titles'].items():
            self._tables[node_type].titles = _unpack(titles)
        self._rows = dict(state['rows'])

    def __copy__(self) -> 'IdMap':
        return self.with_rows(self._rows)

    def __deepcopy__(self, memo: dict[int, Any]) -> 'IdMap':
        # The tables never change, so `data.clone()` need not copy them.
        return self.with_rows(copy.deepcopy(self._rows, memo))

    def __repr__(self) -> str:
        sizes = (f'{key}={self.num_nodes(key)}' for key in self._tables)
        return f'{type(self).__name__}({", ".join(sizes)})'

    def _table(self, node_type: str) -> '_Table':
        if node_type not in self._tables:
            raise KeyError(
                f'No raw ids for the node type {node_type!r} '
                f'(there are some for {self.node_types})'
            )
        return self._tables[node_type]


torch.serialization.add_safe_globals([IdMap])


class _Table:
    """The ids of one node type, shared by a map and its selections."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids = ids
        self.titles: np.ndarray | None = None

    @property
    def has_strings(self) -> bool:
        return len(self.ids) > 0 and isinstance(self.ids[0], str)

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Returns the row of each id, or -1."""
        return self._lookup.get_indexer(_pandas_index(ids))

    @cached_property
    def _lookup(self) -> Any:
        return _pandas_index(self.ids)


def _pandas_index(values: np.ndarray) -> Any:
    import pandas as pd

    return pd.Index(values, dtype=values.dtype)


def _objects(values: Any) -> np.ndarray:
    return np.array(values, dtype=object)


def id_array(values: Any) -> np.ndarray:
    """Returns int64 where that is exact, and Python objects otherwise."""
    if isinstance(values, Tensor):
        values = values.detach().cpu().numpy()
    # NumPy would turn a list of large or mixed ids into floats or strings.
    array = np.asarray(values) if hasattr(values, 'dtype') else _objects(values)
    if array.dtype.kind == 'i':
        return array.astype(np.int64)
    array = array.astype(object)
    if all(map(_is_integer_type, set(map(type, array.flat)))):
        ints = [int(value) for value in array.flat]
        fits = all(-(2**63) <= value < 2**63 for value in ints)
        return np.array(ints, np.int64 if fits else object).reshape(array.shape)
    return array


def _is_integer_type(cls: type) -> bool:
    return issubclass(cls, (int, np.integer)) and cls is not bool


def _checked_ids(node_type: str, values: Any) -> np.ndarray:
    ids = id_array(values)
    if ids.ndim != 1:
        raise ValueError(f"The '{node_type}' ids must be one-dimensional")
    if ids.dtype == object:
        types = set(map(type, ids))
        if types != {int} and not all(issubclass(t, str) for t in types):
            names = ', '.join(sorted(cls.__name__ for cls in types))
            raise TypeError(
                f"The '{node_type}' ids must be all integers or all strings "
                f'(got {names})'
            )
        if len(set(ids)) == len(ids):  # Much faster than sorting objects.
            return ids
    ordered = np.sort(ids)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    if len(repeated) > 0:
        raise ValueError(
            f"Repeated '{node_type}' ids: {_listed(repeated.tolist())}"
        )
    return ids


def _checked_index(node_type: str, index: Any, num_nodes: int) -> Tensor:
    index = torch.as_tensor(index).cpu()
    if index.dtype == torch.bool:
        return torch.arange(num_nodes)[index]
    if index.is_floating_point() and index.numel() > 0:
        raise TypeError(f'Node indices must be integers (got {index.dtype})')
    index = index.long()
    # A negative index is padding more often than it is meant.
    outside = index[(index < 0) | (index >= num_nodes)]
    if outside.numel() > 0:
        raise IndexError(
            f"No '{node_type}' node has the index {int(outside[0])} "
            f'(there are {num_nodes})'
        )
    return index


def _listed(values: list[Any]) -> str:
    shown = ', '.join(map(repr, values[:_MAX_IDS_SHOWN]))
    num_more = len(values) - _MAX_IDS_SHOWN
    return f'{shown} and {num_more} more' if num_more > 0 else shown


def _pack(values: np.ndarray) -> Tensor | dict[str, Any]:
    if values.dtype != object:
        return torch.from_numpy(values)
    # One long string loads far faster than a list of millions.
    strings = list(map(str, values))
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return {
        'text': ''.join(strings),
        'ends': torch.from_numpy(lengths.cumsum()),
        'integers': len(values) > 0 and isinstance(values[0], int),
    }


def _unpack(packed: Tensor | Mapping[str, Any]) -> np.ndarray:
    if isinstance(packed, Tensor):
        return packed.cpu().numpy()
    text, ends = packed['text'], packed['ends'].tolist()
    strings = [text[start:end] for start, end in zip([0, *ends], ends)]
    return _objects(list(map(int, strings)) if packed['integers'] else strings)
