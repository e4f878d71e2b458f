"""The one graph format that datasets, transforms and models share."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex

from .id_map import IdMap
from .interaction_data import InteractionData

RATES = ('user', 'rates', 'item')
RATED_BY = ('item', 'rated_by', 'user')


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
            rating_levels = distinct_levels(
                attrs['rating'], held_out.get('edge_label')
            )
        data.rating_levels = rating_levels.to(attrs['rating'])
        attrs['rating_type'] = _rating_type(attrs['rating'], data.rating_levels)
    data[RATES].update({'edge_index': edge_index, **attrs, **held_out})
    data[RATED_BY].update({'edge_index': edge_index.flip(0), **attrs})
    data.id_map = id_map
    return data


def distinct_levels(rating: Tensor, edge_label: Tensor | None) -> Tensor:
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
