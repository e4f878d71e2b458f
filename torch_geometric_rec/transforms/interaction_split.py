import copy
from numbers import Integral, Real

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph
from torch_geometric_rec.data.graph import RATES
from torch_geometric_rec.data.interaction_data import label_keys
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.ops.checks import check_choice

from ._utils import (
    distinct_pairs,
    keep_edges,
    rank_in_group,
    share,
    shuffled,
)

METHODS = ('random', 'user', 'last', 'time')
TRAIN, VAL, TEST = range(3)


class InteractionSplit(BaseTransform):
    r"""Splits interactions into training, validation and test data.

    .. code-block:: python

        train, val, test = InteractionSplit(num_val=0.1)(data)

    :obj:`train` has the training edges and no labels. :obj:`val` has the same
    graph, and the validation pairs in :obj:`edge_label_index` and
    :obj:`edge_label` (true ratings, or ones for implicit data). :obj:`test`
    has the training and validation edges as its graph, and the test pairs.

    A held-out pair is in neither direction of its graph. The repeats of a
    pair stay together, and are held out as one, with the latest rating.

    Args:
        num_val (float or int, optional): The fraction (a float) or number (an
            int) of pairs to validate on. With the methods :obj:`'user'` and
            :obj:`'last'` it applies to each user, who always keeps one
            training pair. (default: :obj:`1` for :obj:`'last'`, else
            :obj:`0.1`)
        num_test (float or int, optional): The same for the test pairs. Not
            used if the data has pairs in :obj:`edge_label_index`: those are
            the test pairs. (default: as :obj:`num_val`'s)
        method (str, optional): Which pairs are held out: any
            (:obj:`'random'`), any of each user (:obj:`'user'`), each user's
            latest (:obj:`'last'`) or the latest of all (:obj:`'time'`).
            (default: :obj:`'random'`)
        seed (int, optional): Decides the draw, and ties in time.
            (default: :obj:`0`)
    """

    def __init__(
        self,
        num_val: float | None = None,
        num_test: float | None = None,
        method: str = 'random',
        seed: int = 0,
    ) -> None:
        check_choice(method, METHODS, 'method')
        default = 1 if method == 'last' else 0.1
        self.num_val = default if num_val is None else num_val
        self.num_test = default if num_test is None else num_test
        self.method = method
        self.seed = seed
        _check_amount('num_val', self.num_val)
        _check_amount('num_test', self.num_test)

    def forward(
        self, data: HeteroData
    ) -> tuple[HeteroData, HeteroData, HeteroData]:
        data = as_interaction_graph(data)
        own_test = {
            key: data[RATES].pop(key) for key in label_keys(data[RATES])
        }
        # A dataset with `test_ratio=0` has the attributes, but no pairs.
        pairs = own_test.get('edge_label_index', torch.empty(0))
        if has_test := pairs.numel() > 0:
            data = _without_pairs(data, pairs)

        edges, pair = distinct_pairs(data)
        part = self._assign(data, edges, 0 if has_test else self.num_test)

        train = keep_edges(data, part[pair] == TRAIN)
        val = copy.copy(train)
        val[RATES].update(_labels(data, edges[part == VAL]))
        test = keep_edges(data, part[pair] != TEST)
        test[RATES].update(
            own_test if has_test else _labels(data, edges[part == TEST])
        )
        if 'edge_label' not in test[RATES] and 'rating' not in test[RATES]:
            index = test[RATES].edge_label_index
            test[RATES].edge_label = torch.ones_like(index[0]).float()
        return train, val, test

    def _assign(
        self, data: HeteroData, edges: Tensor, num_test: float
    ) -> Tensor:
        r"""Returns the part that each of these edges belongs to."""
        generator = torch.Generator().manual_seed(self.seed)
        order = shuffled(len(edges), generator, edges)
        if self.method in ('last', 'time'):
            time = self._time(data)[edges]
            order = order[time[order].argsort(descending=True, stable=True)]

        per_user = self.method in ('user', 'last')
        user = data[RATES].edge_index[0, edges].long()
        group = user if per_user else torch.zeros_like(user)
        size = group.bincount(minlength=1)
        rounding = generator if per_user else None
        test_end = _count(num_test, size, rounding)
        val_end = test_end + _count(self.num_val, size, rounding)

        fractions = [n for n in (self.num_val, num_test) if n < 1]
        if sum(fractions) >= 1 or not (per_user or val_end < size):
            raise ValueError(
                f'{self} leaves none of the {len(edges)} pairs to train on: '
                f"lower 'num_val' or 'num_test'"
            )

        rank = rank_in_group(group, order)
        part = torch.full_like(rank, TRAIN)
        part[rank < val_end[group]] = VAL
        part[rank < test_end[group]] = TEST
        part[rank == size[group] - 1] = TRAIN
        return part

    def _time(self, data: HeteroData) -> Tensor:
        time = data[RATES].get('time')
        if time is None:
            problem = "the edges have no 'time'"
        elif unknown := int(((time == 0) | time.isnan()).sum()):
            problem = f'{unknown} of {len(time)} timestamps are zero or missing'
        elif len(time) > 1 and time.min() == time.max():
            problem = 'all timestamps are equal'
        else:
            return time
        raise ValueError(
            f'Cannot split with method={self.method!r}: {problem}. '
            f"Use method='random' or method='user'"
        )

    def __repr__(self) -> str:
        return (
            f'{self.__class__.__name__}(num_val={self.num_val}, '
            f'num_test={self.num_test}, method={self.method!r}, '
            f'seed={self.seed})'
        )


def _check_amount(name: str, amount: object) -> None:
    is_count = isinstance(amount, Integral) and int(amount) >= 0
    is_fraction = isinstance(amount, Real) and 0 <= float(amount) < 1
    if not (is_count or is_fraction):
        raise ValueError(
            f"'{name}' must be a fraction in [0, 1) or a non-negative integer "
            f'(got {amount!r})'
        )


def _count(
    amount: float, size: Tensor, generator: torch.Generator | None
) -> Tensor:
    r"""Returns how many pairs to hold out from groups of these sizes."""
    if isinstance(amount, Integral):
        return torch.full_like(size, amount)
    exact = share(amount, size)
    if generator is None:
        return exact.ceil().to(size)
    # Any fixed rounding would hold out too much, or nothing at all, where
    # most users have only a few pairs.
    return (exact + torch.rand(len(size), generator=generator)).to(size)


def _without_pairs(data: HeteroData, pairs: Tensor) -> HeteroData:
    num_items = data['item'].num_nodes
    key = pair_key(data[RATES].edge_index, num_items)
    return keep_edges(data, ~torch.isin(key, pair_key(pairs, num_items)))


def _labels(data: HeteroData, edges: Tensor) -> dict[str, Tensor]:
    store = data[RATES]
    label = store.rating[edges] if 'rating' in store else torch.ones_like(edges)
    return {
        'edge_label_index': store.edge_index[:, edges],
        'edge_label': label.float(),
    }
