"""Matches the nodes of another graph with those of a recommender."""

import re
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import (
    IdMap,
    as_interaction_graph,
    read_interactions,
)
from torch_geometric_rec.data.prepared import SIDES
from torch_geometric_rec.data.table import TableError

from .interactions import Interactions


def read_graph(source: Any, verbose: bool = False) -> HeteroData:
    """A graph as it is, or anything that ``read_interactions`` reads."""
    if isinstance(source, HeteroData):
        return as_interaction_graph(source)
    try:
        return read_interactions(source, verbose=verbose)
    except TableError as error:
        if re.search(r'\w=', str(error)):  # It advises keywords that we lack.
            error.args = (
                f'{error}. Such keywords go to read_interactions, whose result '
                f'a Recommender takes',
            )
        raise


def ids_of(data: HeteroData) -> IdMap:
    """The graph's ids, or its node indices where it has none."""
    own = getattr(data, 'id_map', None)
    named = [] if own is None else own.node_types
    maps: dict[str, Any] = {
        side: own if side in named else IdMap.identity(**{side: count})
        for side in SIDES
        for count in [data[side].num_nodes]
    }
    return IdMap(
        {side: m.to_raw(side) for side, m in maps.items()},
        {
            side: m.titles(side)
            for side, m in maps.items()
            if m.has_titles(side)
        },
    )


def joined(
    served: Interactions, data: HeteroData, pairs: Tensor
) -> tuple[IdMap, Tensor]:
    """The served ids followed by the new ones in ``pairs`` of ``data``, and
    those pairs in that numbering.
    """
    known, other = served.id_map, ids_of(data)
    ids, titles, indices = {}, {}, []
    for side, index, count in zip(
        SIDES, pairs.cpu(), served.trained.pairs.size
    ):
        old = known.to_raw(side)
        # Added ids may have gaps, and are still node indices.
        is_plain = (
            old.dtype != object and (old[:count] == np.arange(count)).all()
        )
        if not hasattr(data, 'id_map') and not is_plain:
            raise ValueError(
                f"The graph has no 'id_map', so its {side}s cannot be matched "
                f"with the recommender's ids"
            )
        used, inverse = index.unique(return_inverse=True)
        raw = _of_same_kind(other.to_raw(side, used), old, side)
        place = known.to_index(side, raw, strict=False)
        is_new = place < 0
        place[is_new] = len(old) + torch.arange(int(is_new.sum()))
        indices.append(place[inverse])
        ids[side] = np.concatenate([old, raw[is_new.numpy()]])
        if known.has_titles(side) or other.has_titles(side):
            titles[side] = np.concatenate(
                [
                    _titles(known, side, torch.arange(len(old))),
                    _titles(other, side, used[is_new]),
                ]
            )
    return IdMap(ids, titles), torch.stack(indices)


def _titles(id_map: IdMap, side: str, index: Tensor) -> np.ndarray:
    if id_map.has_titles(side):
        return id_map.titles(side, index)
    return np.full(len(index), '', dtype=object)


def _of_same_kind(raw: np.ndarray, old: np.ndarray, side: str) -> np.ndarray:
    if len(raw) == 0 or isinstance(raw[0], str) == isinstance(old[0], str):
        return raw
    if isinstance(old[0], str):
        # A file whose ids all happen to be digits is read as integers.
        return np.array([str(value) for value in raw], dtype=object)
    odd = next((v for v in raw if not v.isdecimal() or v[0] == '0'), raw[0])
    raise TypeError(
        f'The known {side} ids are integers, but these are strings, such as '
        f'{odd!r}'
    )
