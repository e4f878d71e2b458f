import importlib.util
import sys
import types

import pytest
import torch

from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.training import (
    evaluate_sampled,
    ogb_metrics,
    sampled_metrics,
)

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec('ogb') is None, reason='needs the extra [ogb]'
)
NAN = float('nan')


class Table(torch.nn.Module):
    """Looks scores up, through a dropout that evaluation must switch off."""

    def __init__(self, score):
        super().__init__()
        self.score, self.dropout = score, torch.nn.Dropout(0.5)

    def forward(self, data, pairs):
        return self.dropout(self.score[pairs[0], pairs[1]])


def test_own_negatives():
    pos = torch.tensor([9.0, 2.5, 0.0, 4.0])  # Ranks 1, 3, 5, and 1.5 by a tie.
    neg = torch.tensor([1.0, 2.0, 3.0, 4.0]).repeat(4, 1)
    mrr = (1 + 1 / 3 + 1 / 5 + 1 / 1.5) / 4
    assert ogb_metrics(pos, neg, k=[1, 2, 3]) == pytest.approx(
        {'mrr': mrr, 'hits@1': 0.25, 'hits@2': 0.5, 'hits@3': 0.75}
    )


def test_rank_k_is_a_hit_at_every_k():
    pos, neg = torch.arange(200.0) + 0.5, torch.arange(200.0).repeat(200, 1)
    _, *hits = ogb_metrics(pos, neg, k=range(1, 201)).values()
    assert hits == pytest.approx([k / 200 for k in range(1, 201)])


def test_shared_negatives():
    pos, neg = torch.tensor([9.0, 2.5, 0.0, 4.0]), torch.arange(1.0, 5.0)
    assert ogb_metrics(pos, neg, k=[1, 3]) == {'hits@1': 0.25, 'hits@3': 0.75}


@pytest.mark.parametrize(
    'pos, neg, message',
    [
        ([NAN], [[1, 2]], 'NaN'),
        ([0], [[NAN, 2]], 'NaN'),
        ([0], [1], 'at least 2 negatives'),
        ([0, 0], [[1], [1]], 'at least 2 negatives'),
        ([], [1, 2], 'one or more'),
        ([0, 0], [[1, 2]], 'shape'),
        ([[0]], [1, 2], 'shape'),
        ([0], 1, 'shape'),
    ],
)
def test_meaningless_scores_are_refused(pos, neg, message):
    with pytest.raises(ValueError, match=message):
        ogb_metrics(torch.tensor(pos), torch.tensor(neg), k=2)


def test_negatives_are_neither_edges_nor_held_out(synthetic):
    score, store = torch.zeros(120, 90), synthetic[RATES]
    score[tuple(store.edge_index)] = 2
    score[tuple(store.edge_label_index)] = 1
    model = Table(score)
    assert evaluate_sampled(model, synthetic, k=1) == {'mrr': 1, 'hits@1': 1}
    assert model.training
    worst = evaluate_sampled(Table(-score), synthetic, num_negatives=19)
    assert worst == pytest.approx({'mrr': 1 / 20, 'hits@10': 0})


def test_pairs_labelled_zero_are_not_positives():
    data = interaction_graph(
        torch.tensor([[0], [0]]),
        num_users=1,
        num_items=4,
        edge_label_index=torch.tensor([[0, 0], [1, 2]]),
        edge_label=torch.tensor([1, 0]),
    )
    model = Table(torch.tensor([[3.0, 2.0, 0.0, 1.0]]))
    assert evaluate_sampled(model, data)['mrr'] == 1


def test_only_the_seed_decides_the_negatives(synthetic, monkeypatch):
    model, state = Table(torch.randn(120, 90)), torch.get_rng_state()
    first = evaluate_sampled(model, synthetic)
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(1)
    monkeypatch.setattr(sampled_metrics, '_PAIRS_PER_CALL', 5000)
    assert evaluate_sampled(model, synthetic) == first
    assert evaluate_sampled(model, synthetic, seed=1) != first


def test_no_version_check(monkeypatch):
    reads = []
    outdated = types.ModuleType('outdated')
    outdated.__getattr__ = reads.append
    monkeypatch.setitem(sys.modules, 'outdated', outdated)
    for name in [name for name in sys.modules if name.split('.')[0] == 'ogb']:
        monkeypatch.delitem(sys.modules, name)
    ogb_metrics(torch.ones(1), torch.zeros(10))
    assert 'check_outdated' not in reads
    assert sys.modules['outdated'] is outdated
