import math

import pytest
import torch
from torch_geometric.transforms import RandomLinkSplit

from torch_geometric_rec.data import RATED_BY, RATES
from torch_geometric_rec.nn import BiasBaseline, Popularity
from torch_geometric_rec.training import evaluate, ranking_metrics


def test_hand_worked_values():
    names = ['ndcg', 'recall', 'precision', 'map']
    relevant = torch.tensor([[0, 0], [0, 4]])
    out = ranking_metrics(torch.tensor([[0, 3, 2]]), relevant, 3, names)
    values = [out[f'{name}@3'] for name in names]
    assert values == pytest.approx([0.6131, 0.5, 1 / 3, 0.5], abs=1e-4)
    relevant = torch.tensor([[0] * 4, [0, 2, 7, 8]])
    out = ranking_metrics(
        torch.tensor([[0, 1, 2]]), relevant, 3, ['f1', 'ndcg']
    )
    assert out == pytest.approx({'f1@3': 4 / 7, 'ndcg@3': 0.7039}, abs=1e-4)


@pytest.mark.parametrize('seed', range(10))
def test_short_lists_and_repeats_equal_a_plain_loop(seed):
    torch.manual_seed(seed)
    ranking = torch.rand(8, 5).argsort(1)
    ranking[torch.arange(5) >= torch.randint(6, (8, 1))] = -1
    relevant = torch.stack([torch.randint(8, (20,)), torch.randint(5, (20,))])
    recalls, ndcgs = [], []
    for row in relevant[0].unique():
        items = set(relevant[1, relevant[0] == row].tolist())
        ranks = [r for r, i in enumerate(ranking[row].tolist()) if i in items]
        recalls.append(len(ranks) / len(items))
        gains = [
            sum(1 / math.log2(r + 2) for r in rs)
            for rs in (ranks, range(len(items)))
        ]
        ndcgs.append(gains[0] / gains[1])
    expected = [sum(values) / len(values) for values in (recalls, ndcgs)]
    out = ranking_metrics(ranking, relevant, 7)
    assert [out['recall@7'], out['ndcg@7']] == pytest.approx(expected, abs=1e-6)


def test_ranking_skips_seen_items(tiny):
    # User 1 has item 1, so the list reads 0, 2.
    tiny[RATES].edge_label_index = torch.tensor([[1], [2]])
    out = evaluate(Popularity(2, 3), tiny, [1, 2], ['mrr'])
    assert out == {'mrr@1': 0, 'mrr@2': 0.5}


def test_rmse(tiny):
    tiny[RATES].edge_label_index = torch.tensor([[0, 1], [2, 2]])
    tiny[RATES].edge_label = torch.tensor([1.0, 3.0])
    # So heavy a penalty leaves the training mean, 3.
    out = evaluate(BiasBaseline([1, 3, 5], penalty=1e9), tiny)
    assert out == pytest.approx({'rmse': math.sqrt(2)})


def test_negatives_of_random_link_split_are_not_relevant(synthetic):
    split = RandomLinkSplit(edge_types=RATES, rev_edge_types=RATED_BY)
    _, val, _ = split(synthetic.without_held_out())
    model = Popularity(120, 90)
    mixed = evaluate(model, val)
    with pytest.raises(ValueError, match='RMSE needs the held-out ratings'):
        evaluate(BiasBaseline(val.rating_levels), val)
    positive = val[RATES].pop('edge_label') == 1
    val[RATES].edge_label_index = val[RATES].edge_label_index[:, positive]
    assert mixed == evaluate(model, val)


def test_nothing_held_out(tiny):
    with pytest.raises(ValueError, match='no held-out pairs'):
        evaluate(Popularity(2, 3), tiny)


def test_ratings_that_random_link_split_shifted_are_refused(synthetic):
    data = synthetic.without_held_out()
    data[RATES].edge_label = data[RATES].rating.long()
    _, val, _ = RandomLinkSplit(edge_types=RATES, rev_edge_types=RATED_BY)(data)
    with pytest.raises(ValueError, match='neg_sampling_ratio=0'):
        evaluate(Popularity(120, 90), val)
