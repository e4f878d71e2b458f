import pytest
import torch

from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.loader import (
    NegativeSampler,
    RatingLoader,
    TripleLoader,
)

samplings = pytest.mark.parametrize(
    'sampling', ['edge', 'user', 'distinct_user']
)


def test_negatives_are_unseen_items(tiny):
    assert NegativeSampler(tiny)(torch.zeros(99).long()).unique().tolist() == [
        2
    ]


@pytest.mark.parametrize('seed', range(10))
def test_negatives_are_uniform_over_all_unseen_items(seed):
    torch.manual_seed(seed)
    seen = torch.rand(6, 11) < torch.linspace(0, 0.9, 6)[:, None]
    seen[:, seed] = False
    data = interaction_graph(seen.nonzero().T.repeat(1, 2), 6, 11)
    drawn = NegativeSampler(data)(torch.arange(6)[:, None].expand(6, 20_000))
    share = torch.stack([row.bincount(minlength=11) for row in drawn]) / 20_000
    assert not share[seen].any()
    assert (share - ~seen / (~seen).sum(1, keepdim=True)).abs().max() < 0.015


@samplings
def test_a_user_with_every_item_is_left_out(sampling):
    data = interaction_graph(torch.tensor([[0, 0, 1], [0, 1, 1]]), 3, 2)
    triples = torch.cat([*TripleLoader(data, 2, sampling, 5)], dim=1)
    assert triples.T.tolist() == [[1, 1, 0]] * 5
    with pytest.raises(ValueError, match='User 0 has every item'):
        NegativeSampler(data)(torch.tensor([1, 0]))


def test_nothing_to_rank():
    with pytest.raises(ValueError, match='no user has both'):
        TripleLoader(interaction_graph(torch.tensor([[0], [0]]), 1, 1))


def test_an_epoch_visits_every_edge(synthetic):
    loader = TripleLoader(synthetic, 500, num_negatives=2)
    batches = list(loader)
    assert len(batches) == len(loader)
    pairs = torch.cat(batches, dim=1)[:2].T.tolist()
    assert sorted(pairs) == sorted(2 * synthetic[RATES].edge_index.T.tolist())


def test_users_are_drawn_uniformly(tiny):
    (batch,) = TripleLoader(tiny, 30_000, 'user', 10_000)
    share = (2 * batch[0] + batch[1]).bincount() / 30_000
    assert (share - torch.tensor([0.25, 0.25, 0, 0.5])).abs().max() < 0.02


def test_distinct_users(synthetic):
    for batch in TripleLoader(synthetic, 100, 'distinct_user'):
        assert len(batch[0].unique()) == batch.size(1)


@samplings
def test_batches_do_not_depend_on_the_test_set(synthetic, sampling):
    epochs = []
    for _ in range(2):
        torch.manual_seed(1)
        epochs.append(torch.cat([*TripleLoader(synthetic, 99, sampling)], 1))
        synthetic[RATES].edge_label_index[1].random_(90)
    assert torch.equal(*epochs)


def test_rating_batches(tiny):
    batches = list(RatingLoader(tiny, 2))
    rows = torch.cat([torch.cat([b.pairs, b.rating[None]]) for b in batches], 1)
    assert sorted(rows.T.tolist()) == [[0, 0, 1], [0, 1, 5], [1, 1, 3]]
    assert [len(b.rating) for b in RatingLoader(tiny, 2, drop_last=True)] == [2]
    assert [len(b.rating) for b in RatingLoader(tiny, 9, drop_last=True)] == [3]


def test_a_large_graph_gives_the_same_batches_in_order(monkeypatch, synthetic):
    def epoch():
        torch.manual_seed(0)
        return [b[:2].T.tolist() for b in TripleLoader(synthetic, 5000)]

    shuffled = epoch()
    monkeypatch.setattr(
        'torch_geometric_rec.loader.triple_loader._MIN_SORTED_PAIRS', 0
    )
    assert epoch() == [sorted(batch) for batch in shuffled] != shuffled
