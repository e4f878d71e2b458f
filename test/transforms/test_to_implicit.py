import pytest
import torch

from torch_geometric_rec.data import RATES
from torch_geometric_rec.transforms import ToImplicit


@pytest.mark.parametrize('min_rating, held', [(None, [0, 1, 2]), (4, [0, 2])])
def test_to_implicit(random_graph, rows, min_rating, held):
    data = random_graph()
    data[RATES].edge_label_index = torch.arange(3).repeat(2, 1)
    data[RATES].edge_label = torch.tensor([4.0, 3.5, 5.0])
    data[RATES].edge_label_time = torch.arange(3)

    out = ToImplicit(min_rating)(data)
    assert rows(out) == [
        (user, item, time)
        for user, item, rating, time in rows(data)
        if rating >= (min_rating or 0)
    ]
    assert not {'rating', 'rating_type', 'rating_levels'} & set(out.keys())
    assert out[RATES].edge_label_index.tolist() == [held, held]
    assert out[RATES].edge_label_time.tolist() == held
    assert out[RATES].edge_label.tolist() == [1] * len(held)
    assert len(data.rating_levels) == 10


def test_refusals(random_graph):
    with pytest.raises(ValueError, match='leaves no edges'):
        ToImplicit(6)(random_graph())
    with pytest.raises(ValueError, match="needs edges with a 'rating'"):
        ToImplicit(4)(ToImplicit()(random_graph()))
