import pytest
import torch

from torch_geometric_rec.data import RATED_BY, RATES, interaction_graph
from torch_geometric_rec.transforms import BinRatings, InteractionSplit


def rated(rating):
    item = torch.arange(len(rating))
    edge_index = torch.stack([item * 0, item])
    return interaction_graph(edge_index, 1, len(item), rating=rating)


@pytest.mark.parametrize(
    'rating, bins, levels',
    [
        ([6, 1, 4, 2, 3, 5], [2, 0, 1, 0, 1, 2], [1.5, 3.5, 5.5]),
        ([1] * 8 + [2, 4, 10, 900], [0] * 8 + [1, 1, 2, 2], [1, 3, 455]),
        ([-1, 0] + [9] * 8, [0, 1] + [2] * 8, [-1, 0, 9]),
        ([2, 7, 7], [0, 1, 1], [2, 7]),
    ],
)
def test_known_bins(rating, bins, levels):
    out = BinRatings(3)(rated(torch.tensor(rating)))
    assert out.rating_levels.tolist() == levels
    for store in (out[RATES], out[RATED_BY]):
        assert store.rating_type.tolist() == bins
        assert store.rating.tolist() == rating


def test_bins_survive_a_split():
    data = rated(torch.randn(1000))
    binned = BinRatings(5)(data)
    assert len(data.rating_levels) == 1000
    assert binned[RATES].rating_type.bincount().tolist() == [200] * 5
    for part in InteractionSplit()(binned):
        store = part[RATES]
        assert part.rating_levels.equal(binned.rating_levels)
        expected = binned[RATES].rating_type[store.edge_index[1]]
        assert store.rating_type.equal(expected)


def test_needs_ratings():
    data = interaction_graph(torch.tensor([[0], [0]]), 1, 1)
    with pytest.raises(ValueError, match="needs edges with a 'rating'"):
        BinRatings(3)(data)
