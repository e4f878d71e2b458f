"""Builds the interaction graph from a user's own data."""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric_rec.ops.checks import check_choice

from .columns import Column
from .features import read_features
from .graph import interaction_graph
from .id_map import IdMap
from .interaction_data import InteractionData
from .repeats import latest_edge, pair_key
from .rows import Rows, from_matrix, from_table
from .text_table import TextOptions

REPEATS = {
    'last': 'the latest wins',
    'first': 'the earliest wins',
    'mean': 'ratings are averaged',
    'sum': 'ratings are added',
}


def read_interactions(
    source: Any,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    time: Column = None,
    *,
    user_features: Any = None,
    item_features: Any = None,
    repeats: str = 'last',
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    quoted: bool = True,
    time_format: str | None = None,
    verbose: bool = True,
) -> InteractionData:
    r"""Reads a table of interactions into a graph, with the raw ids in
    :obj:`data.id_map`.

    .. code-block:: python

        data = read_interactions('ratings.csv')
        data = read_interactions(frame, user='buyer', item='sku', time=False)

    Columns go by name or by position. Those not given are found by their
    usual names or, with no header, taken as user, item, rating and time. A row
    that is broken or ambiguous raises a :class:`ValueError` that names it.

    Args:
        source (str or PathLike or DataFrame or SciPy sparse matrix): A text
            file (gzipped if it ends in :obj:`.gz`), a :obj:`.parquet` file, a
            DataFrame, or a users-by-items matrix.
        user (str or int, optional): The column of user ids.
        item (str or int, optional): The column of item ids.
        rating (str or int, optional): The column of ratings or counts, or
            :obj:`False` for implicit feedback.
        time (str or int, optional): The column of Unix times or dates, or
            :obj:`False` for none.
        user_features (str or PathLike or DataFrame, optional): A table with
            an id column, whose other columns become :obj:`data['user'].x`.
        item_features (str or PathLike or DataFrame, optional): The same for
            items. A :obj:`title` column goes to the id map.
        repeats (str, optional): What a repeated pair becomes: its
            :obj:`'last'` or :obj:`'first'` row (by time, then by position),
            or the :obj:`'mean'` or :obj:`'sum'` of its ratings. Without
            ratings, :obj:`'sum'` counts the rows. (default: :obj:`'last'`)
        sep (str, optional): The separator. A space stands for any run of
            spaces. (default: detected)
        encoding (str, optional): The text encoding. (default: UTF-8, UTF-16
            or Latin-1, detected)
        decimal (str, optional): The decimal mark of the ratings, :obj:`'.'`
            or :obj:`','`. The other may then group thousands.
            (default: detected)
        header (bool, optional): Whether the file has column names.
            (default: detected)
        skip_rows (int, optional): The number of lines to ignore at the top.
            (default: :obj:`0`)
        quoted (bool, optional): If :obj:`False`, double quotes are plain
            text. (default: :obj:`True`)
        time_format (str, optional): A :obj:`strptime` format for the dates.
            (default: detected)
        verbose (bool, optional): Whether to print a summary of what was read.
            (default: :obj:`True`)
    """
    from scipy.sparse import issparse

    check_choice(repeats, list(REPEATS), 'repeats')
    check_choice(decimal, [None, '.', ','], 'decimal')
    check_choice(header, [None, True, False], 'header')
    if not isinstance(skip_rows, int) or skip_rows < 0:
        raise ValueError(f"'skip_rows' must be a count (got {skip_rows!r})")
    given = {'user': user, 'item': item, 'rating': rating, 'time': time}
    if issparse(source):
        if any(c is not None and c is not False for c in given.values()):
            raise ValueError(
                'A matrix has no columns to choose: rows are users'
            )
        rows = from_matrix(source, with_rating=rating is not False)
    else:
        sep = ' ' if sep == r'\s+' else sep  # As pandas spells it.
        options = TextOptions(sep, encoding, header, skip_rows, bool(quoted))
        rows = from_table(source, given, options, decimal, time_format)

    features = {
        role: read_features(table, role, rows.names.get(role), rows.ids[role])
        for role, table in [('user', user_features), ('item', item_features)]
        if table is not None
    }
    titles = {k: f.titles for k, f in features.items() if f.titles is not None}

    num_users, num_items = map(len, rows.ids.values())
    edge_index, ratings, times = _merge_repeats(rows, repeats)
    data = interaction_graph(
        edge_index,
        num_users,
        num_items,
        rating=ratings,
        time=times,
        id_map=IdMap(rows.ids, titles),
    )
    for role, table in features.items():
        data[role].x = table.x

    if verbose:
        lines = [_summary(data, len(rows.user), repeats), rows.summary]
        lines += [table.summary for table in features.values()]
        # A console may lack the characters of a column's name.
        print(_printable('\n'.join(filter(None, lines))))
    return data


def _merge_repeats(
    rows: Rows, repeats: str
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    r"""Returns one edge per pair, with its rating and time."""
    pairs = torch.from_numpy(np.stack([rows.user, rows.item], dtype=np.int64))
    rating, time, fine_time = (
        None if array is None else torch.from_numpy(array)
        for array in (rows.rating, rows.time, rows.fine_time)
    )
    key = pair_key(pairs, len(rows.ids['item']))
    position = torch.arange(len(key))
    order = [time if fine_time is None else fine_time]
    if repeats == 'first':
        order = [-x for x in (*order, position) if x is not None]
    winner = latest_edge(key, *order)
    keep = winner == position

    if repeats == 'sum' and rating is None:
        rating = winner.bincount(minlength=len(key))
    elif repeats in ('sum', 'mean') and rating is not None:
        rating = winner.bincount(rating.double(), len(key))
        if repeats == 'mean':
            rating /= winner.bincount(minlength=len(key))
    del key, position, winner  # Each is as large as a row of the graph.
    if keep.all():
        return pairs, rating, time
    index = keep.nonzero().view(-1)
    return (
        pairs.index_select(1, index),
        None if rating is None else rating[index],
        None if time is None else time[index],
    )


def _summary(data: InteractionData, num_rows: int, repeats: str) -> str:
    num_edges = data['rates'].num_edges
    text = (
        f'Read {num_rows:,} rows: {data["user"].num_nodes:,} users, '
        f'{data["item"].num_nodes:,} items, {num_edges:,} interactions'
    )
    if hasattr(data, 'rating_levels'):
        levels = data.rating_levels
        text += (
            f', {len(levels):,} rating levels from {levels[0]:g} to '
            f'{levels[-1]:g}.'
        )
    else:
        text += ', no ratings.'
    if num_rows > num_edges:
        text += (
            f'\nRepeated pairs: {num_rows - num_edges:,} rows merged into '
            f'others ({REPEATS[repeats]}).'
        )
    return text


def _printable(text: str) -> str:
    encoding = getattr(sys.stdout, 'encoding', None) or 'utf-8'
    return text.encode(encoding, 'backslashreplace').decode(encoding)
