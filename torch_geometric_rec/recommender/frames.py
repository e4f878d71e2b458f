"""Turns the arguments of a call into indices, and results into DataFrames."""

import re
from collections.abc import Iterator, KeysView, Mapping, Set, ValuesView
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric_rec.data.id_map import id_array
from torch_geometric_rec.data.repeats import latest_edge
from torch_geometric_rec.ops.checks import check_choice, check_positive

from .servers import Query
from .servers.base import Lists
from .service import Service

if TYPE_CHECKING:
    from pandas import DataFrame


class Frames:
    """Serves one call. Unknown ids raise, or with a fallback become -1."""

    def __init__(self, service: Service, fallback: str | None = None) -> None:
        check_choice(fallback, (None, 'popularity'), 'fallback')
        self.service, self.strict = service, fallback is None
        self.id_map = service.interactions.id_map

    def indices(self, side: str, ids: Any) -> Tensor:
        ids = listed(ids)
        index = self.id_map.to_index(side, ids, self.strict)
        if index.dim() > 1:
            raise ValueError(
                f'Expected one {side} id or a flat list of them (got the shape '
                f'{list(index.shape)})'
            )
        if not self.strict and (index < 0).any():
            self._check_kind(side, id_array(ids)[(index < 0).numpy()])
        return index.view(-1).to(self.service.device)

    def _check_kind(self, side: str, unknown: np.ndarray) -> None:
        """The fallback is not for known ids that arrive as `'7'` for `7`."""
        twins = [_twin(value) for value in unknown.tolist()]
        found = self.id_map.to_index(side, twins, strict=False) >= 0
        if found.any():
            place = int(found.nonzero()[0])
            raise KeyError(
                f'The {side} id {unknown.tolist()[place]!r} is unknown, but '
                f'{twins[place]!r} is known. Pass ids in their own type'
            )

    def one(self, side: str, id_: Any) -> int:
        index = self.indices(side, id_)
        if len(index) != 1:
            raise ValueError(f'Expected one {side} id (got {len(index)})')
        return int(index)

    def pairs(self, users: Any, items: Any) -> Tensor:
        user, item = self.indices('user', users), self.indices('item', items)
        if len(user) != len(item) and 1 not in (len(user), len(item)):
            raise ValueError(
                f'Expected one user per item (got {len(user)} users and '
                f'{len(item)} items)'
            )
        return torch.stack(torch.broadcast_tensors(user, item))

    def history(self, items: Any, ratings: Any) -> tuple[Tensor, Tensor]:
        """Distinct known items, each with its last rating."""
        if isinstance(items, Mapping):
            raise TypeError(
                'Pass items and ratings apart, as in '
                'recommend_for(history.keys(), history.values())'
            )
        item = self.indices('item', items)
        if ratings is not None:
            if not isinstance(ratings, Tensor):
                ratings = torch.from_numpy(
                    np.array(listed(ratings), np.float32)
                )
            if (ratings := ratings.reshape(-1)).shape != item.shape:
                raise ValueError(
                    f'Expected one rating per item (got {len(ratings)} ratings '
                    f'and {len(item)} items)'
                )
        rating = self.service.checked_ratings(ratings, len(item))
        keep = latest_edge(item)[item >= 0].unique()
        return item[keep], rating[keep]

    def query(
        self, k: int, allow: Any, deny: Any, exclude_seen: bool = True
    ) -> Query:
        query = Query(check_positive(k, 'k'), exclude_seen)
        if allow is None and deny is None:
            return query
        # The spare entry at the end is where unknown ids go.
        size = (self.id_map.num_nodes('item') + 1,)
        banned = torch.full(size, allow is not None, device=self.service.device)
        for ids, value in (allow, False), (deny, True):
            if ids is not None:
                banned[self.indices('item', ids)] = value
        return query._replace(
            banned=banned[:-1].nonzero().view(-1),
            has_allow_list=allow is not None,
        )

    def lists(self, lists: Lists, **owners: np.ndarray) -> 'DataFrame':
        """A row per entry, after a column that says whose list it is in."""
        import pandas as pd

        score, item = (x.cpu() for x in lists)
        row, place = np.nonzero(item.numpy() >= 0)
        columns = {name: ids[row] for name, ids in owners.items()}
        columns['item'] = self.id_map.to_raw('item', item.numpy()[row, place])
        columns['score'] = score.numpy()[row, place]
        return pd.DataFrame({**columns, 'rank': place + 1}, copy=False)

    def table(self, side: str, table: Tensor, ids: Any) -> 'DataFrame':
        import pandas as pd

        index = (
            torch.arange(len(table)) if ids is None else self.indices(side, ids)
        )
        raw = pd.Index(self.id_map.to_raw(side, index), name=side)
        return pd.DataFrame(table[index].cpu().numpy(), raw, copy=False)


def _twin(id_: Any) -> int | str | None:
    """An integer as a string, and the reverse."""
    if isinstance(id_, str):
        return int(id_) if re.fullmatch(r'0|-?[1-9][0-9]{0,99}', id_) else None
    return str(id_) if isinstance(id_, (int, np.integer)) else None


def listed(values: Any) -> Any:
    """Sets and generators as lists, and anything else as it is."""
    lazy = (Set, Iterator, KeysView, ValuesView)
    return list(values) if isinstance(values, lazy) else values
