import pytest
import torch

from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import SyntheticRatings


@pytest.fixture(scope='module')
def data():
    return SyntheticRatings()[0]


def dense(pairs, values=1.0):
    out = torch.zeros(1000, 800)
    out[pairs[0], pairs[1]] = values
    return out


def test_seed(data):
    same, other = SyntheticRatings()[0], SyntheticRatings(seed=1)[0]
    for key, value in data[RATES].items():
        assert value.equal(same[RATES][key])
        assert not value.equal(other[RATES][key])


@pytest.mark.parametrize(
    'sizes, num_ratings',
    [
        ((1, 1, 1), 1),
        ((20, 3, 60), 60),
        ((40, 300, 11_900), 11_900),
        ((50, 40, None), 500),
        ((100_000, 100_000, 300_000), 300_000),  # 10**10 cells.
    ],
)
def test_exact_number_of_distinct_pairs(sizes, num_ratings):
    data = SyntheticRatings(*sizes, test_ratio=0)[0]
    store = data[RATES]
    user, item = store.edge_index
    assert store.size() == sizes[:2]
    assert len((user * sizes[1] + item).unique()) == len(user) == num_ratings


def test_items_are_learnable_beyond_popularity(data):
    train = dense(data[RATES].edge_index)
    test = dense(data[RATES].edge_label_index)

    def recall(scores):
        top = (scores - 1e6 * train).topk(20).indices
        return test.gather(1, top).sum() / test.sum()

    popularity = train.sum(0)
    assert popularity.topk(80).values.sum() > 0.3 * popularity.sum()
    u, s, v = torch.svd_lowrank(train, q=12, niter=4)
    assert recall(u * s @ v.t()) > 2 * recall(popularity)


def test_ratings_are_learnable_beyond_biases(data):
    store = data[RATES]
    assert data.rating_levels.tolist() == [1, 2, 3, 4, 5]
    mean = store.rating.mean()

    def rmse(rank):
        # Column 0 is a bias, and the others are factors.
        user = (0.1 * torch.randn(1000, 1 + rank)).requires_grad_()
        item = (0.1 * torch.randn(800, 1 + rank)).requires_grad_()

        def error(pairs, rating):
            u, i = (
                user.index_select(0, pairs[0]),
                item.index_select(0, pairs[1]),
            )
            score = mean + u[:, 0] + i[:, 0] + (u * i)[:, 1:].sum(1)
            return (score - rating).square()

        optimizer = torch.optim.Adam([user, item], lr=0.1)
        for _ in range(60):
            optimizer.zero_grad()
            penalty = user.square().sum() + item.square().sum()
            (
                error(store.edge_index, store.rating).sum() + 2 * penalty
            ).backward()
            optimizer.step()
        return error(store.edge_label_index, store.edge_label).mean().sqrt()

    biases = rmse(0)
    assert biases < 0.9 * store.edge_label.std()
    assert rmse(3) < 0.8 * biases


def test_features_hint_at_tastes(data):
    user, item = data[RATES].edge_index
    same = data['user'].x.argmax(1)[user] == data['item'].x.argmax(1)[item]
    assert same.float().mean() > 0.2  # Twice what chance gives.


def test_bad_sizes():
    with pytest.raises(ValueError, match='make only 6 pairs'):
        SyntheticRatings(2, 3, 7)
    with pytest.raises(ValueError, match="'num_users' must be an integer"):
        SyntheticRatings('data/')
