from collections.abc import Callable

import numpy as np
import torch
from torch_geometric.data import InMemoryDataset

from torch_geometric_rec.data import IdMap, InteractionData
from torch_geometric_rec.ops.checks import check_positive, check_rate

from .rating_split import random_mask, split_graph

# How often a user picks from their first taste, their second, or any.
_TASTE_SHARES = (0.65, 0.25, 0.1)
_NUM_STYLES = 2
_MAX_ROUNDS = 8
_TIME_SPAN = (1_577_836_800, 1_609_459_200)  # The year 2020, in Unix time.


class SyntheticRatings(InMemoryDataset):
    r"""Synthetic ratings from 1 to 5 with planted tastes. Nothing is
    downloaded or stored, and the same arguments give the same graph.

    Every item belongs to one taste and has a popularity with a long tail.
    Every user has two tastes, and mostly picks popular items of those. A
    rating adds up the user's generosity, the item's quality, how well their
    hidden styles match, a bonus for the user's first taste, and noise. The
    features :obj:`x` are a noisy one-hot code of the (first) taste. Times are
    random, and no pair repeats. Time and memory grow with the number of
    ratings, not with users times items.

    Args:
        num_users (int, optional): The number of users. (default: :obj:`1000`)
        num_items (int, optional): The number of items. (default: :obj:`800`)
        num_ratings (int, optional): The number of ratings, the test set
            included. (default: 40 per user, or a quarter of all pairs if that
            is less)
        num_tastes (int, optional): The number of tastes, which is also the
            number of features. (default: :obj:`10`)
        test_ratio (float, optional): The share of the ratings that is held
            out at random, rounded up. (default: :obj:`0.1`)
        seed (int, optional): The seed. (default: :obj:`0`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
    """

    def __init__(
        self,
        num_users: int = 1000,
        num_items: int = 800,
        num_ratings: int | None = None,
        num_tastes: int = 10,
        test_ratio: float = 0.1,
        seed: int = 0,
        transform: Callable | None = None,
    ) -> None:
        super().__init__(None, transform)
        self.num_users = check_positive(num_users, 'num_users')
        self.num_items = check_positive(num_items, 'num_items')
        self.num_tastes = check_positive(num_tastes, 'num_tastes')
        num_pairs = self.num_users * self.num_items
        if num_ratings is None:
            num_ratings = min(40 * num_users, max(num_pairs // 4, 1))
        self.num_ratings = check_positive(num_ratings, 'num_ratings')
        if num_ratings > num_pairs:
            raise ValueError(
                f"'num_ratings' is {num_ratings}, but {num_users} users and "
                f'{num_items} items make only {num_pairs} pairs'
            )
        self.data = self._generate(check_rate(test_ratio, 'test_ratio'), seed)

    def _generate(self, test_ratio: float, seed: int) -> InteractionData:
        rng = np.random.default_rng(seed)
        # With few items, some tastes have none, and no user gets those.
        num_used = min(self.num_tastes, self.num_items)
        user_tastes = rng.integers(num_used, size=(self.num_users, 2))
        item_taste = rng.permutation(self.num_items) % num_used

        pairs = _draw_pairs(rng, user_tastes, item_taste, self.num_ratings)
        data = split_graph(
            pairs,
            _draw_ratings(rng, user_tastes[:, 0], item_taste, pairs),
            rng.integers(*_TIME_SPAN, size=self.num_ratings),
            random_mask(self.num_ratings, test_ratio, int(rng.integers(2**32))),
            IdMap.identity(user=self.num_users, item=self.num_items),
        )
        for key, taste in ('user', user_tastes[:, 0]), ('item', item_taste):
            x = rng.normal(0, 0.5, (len(taste), self.num_tastes))
            x[np.arange(len(taste)), taste] += 1
            data[key].x = torch.from_numpy(x).float()
        return data

    def __repr__(self) -> str:
        return (
            f'{type(self).__name__}(num_users={self.num_users}, '
            f'num_items={self.num_items}, num_ratings={self.num_ratings})'
        )


def _draw_pairs(
    rng: np.random.Generator,
    user_tastes: np.ndarray,
    item_taste: np.ndarray,
    num_pairs: int,
) -> np.ndarray:
    """Returns distinct pairs, as `[2, num_pairs]` sorted by user."""
    num_users, num_items = len(user_tastes), len(item_taste)
    activity = rng.lognormal(0, 0.6, num_users)
    # Items lie on a line, grouped by taste and as wide as they are popular,
    # so that picking one is drawing a point of the taste's stretch.
    items = item_taste.argsort(kind='stable')
    ends = rng.lognormal(0, 1.2, num_items).cumsum()
    bounds = np.append(0, ends[np.bincount(item_taste).cumsum() - 1])
    low = np.column_stack([bounds[user_tastes], np.zeros(num_users)])
    high = np.column_stack(
        [bounds[user_tastes + 1], np.full(num_users, ends[-1])]
    )
    weight = np.outer(activity / activity.sum(), _TASTE_SHARES).ravel()

    cells = np.empty(0, np.int64)  # user * num_items + item, ascending.
    for step in range(_MAX_ROUNDS):
        if len(cells) >= num_pairs:
            break
        # Repeats get likelier in every round, so draw ever more to spare.
        count = min((num_pairs - len(cells)) * 2**step, num_pairs)
        counts = rng.multinomial(count, weight)
        point = rng.uniform(low.repeat(counts), high.repeat(counts))
        user = np.arange(num_users).repeat(counts.reshape(num_users, -1).sum(1))
        drawn = user * num_items + items[ends[:-1].searchsorted(point)]
        cells = np.sort(np.append(cells, drawn))
        cells = cells[np.append(True, cells[1:] != cells[:-1])]

    cells = _resized(rng, cells, num_pairs, num_users * num_items)
    return np.stack(np.divmod(cells, num_items))


def _resized(
    rng: np.random.Generator, cells: np.ndarray, size: int, num_cells: int
) -> np.ndarray:
    """Drops cells, or adds free ones, at random until there are `size`."""
    surplus = len(cells) - size
    if surplus >= 0:
        return np.delete(cells, rng.choice(len(cells), surplus, replace=False))
    # Only nearly full graphs get here. `rank` counts among the free cells.
    rank = rng.choice(num_cells - len(cells), -surplus, replace=False)
    free_before = cells - np.arange(len(cells))
    added = rank + free_before.searchsorted(rank, side='right')
    return np.sort(np.append(cells, added))


def _draw_ratings(
    rng: np.random.Generator,
    user_taste: np.ndarray,
    item_taste: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    def per_user(scale: float) -> np.ndarray:
        return rng.normal(0, scale, len(user_taste))[pairs[0]]

    def per_item(scale: float) -> np.ndarray:
        return rng.normal(0, scale, len(item_taste))[pairs[1]]

    score = rng.normal(3.1, 0.4, pairs.shape[1])
    score += per_user(0.4) + per_item(0.45)
    score += 0.5 * (user_taste[pairs[0]] == item_taste[pairs[1]])
    for _ in range(_NUM_STYLES):
        score += per_user(0.75) * per_item(0.75)
    return score.round().clip(1, 5).astype(np.float32)
