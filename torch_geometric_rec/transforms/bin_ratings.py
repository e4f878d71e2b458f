import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from torch_geometric_rec.data.convert import as_interaction_graph
from torch_geometric_rec.data.graph import RATED_BY, RATES
from torch_geometric_rec.ops.checks import check_count


class BinRatings(BaseTransform):
    r"""Groups continuous ratings or play counts into a few levels, for models
    that have one relation per level.

    The bins hold about equally many edges, and equal ratings share a bin.
    :obj:`rating_type` becomes an edge's bin, and :obj:`rating_levels` each
    bin's mean rating. :obj:`rating` and :obj:`edge_label` keep the true
    values. Apply it before splitting, so that all parts share the levels.

    Args:
        num_bins (int): The number of levels. There are fewer only if the
            edges have fewer distinct ratings.
    """

    def __init__(self, num_bins: int) -> None:
        check_count(num_bins, 'num_bins', minimum=1)
        self.num_bins = num_bins

    def forward(self, data: HeteroData) -> HeteroData:
        data = as_interaction_graph(data)
        rating = data[RATES].get('rating')
        if rating is None or len(rating) == 0:
            raise ValueError(f"{self} needs edges with a 'rating'")

        value, count = rating.cpu().unique(return_counts=True)
        last = self._last_of_bins(count.cumsum(0))
        upper = value[last]
        index = torch.searchsorted(upper, value)
        total = index.bincount(value.double() * count)
        data.rating_levels = (total / index.bincount(count.double())).to(rating)
        for store in (data[RATES], data[RATED_BY]):
            store.rating_type = torch.bucketize(store.rating, upper.to(rating))
        return data

    def _last_of_bins(self, seen: Tensor) -> list[int]:
        r"""Returns the position of each bin's last distinct value, given the
        running count of edges."""
        last, done, total = [-1], 0, int(seen[-1])
        # Plain quantiles would waste bins on a value as common as one play,
        # so each bin takes its share of the edges that are left.
        for left in range(min(self.num_bins, len(seen)), 0, -1):
            target = done + max((total - done) // left, 1)
            position = int(torch.searchsorted(seen, target))
            last.append(min(position, len(seen) - left))
            done = int(seen[last[-1]])
        return last[1:]

    def __repr__(self) -> str:
        return f'{self.__class__.__name__}({self.num_bins})'
