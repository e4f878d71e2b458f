import pytest
import torch
from torch_geometric.nn import RGCNConv, global_mean_pool

from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.loader import EnclosingSubgraphLoader


def graphs(data, *args, **kwargs):
    loader = EnclosingSubgraphLoader(data, *args, **kwargs)
    return [graph for batch in loader for graph in batch.to_data_list()]


def describe(graph):
    """The labelled nodes and typed edges, in the ids of the whole graph."""
    label = graph.x.argmax(1).tolist()
    node = [(side % 2, i) for side, i in zip(label, graph.node_id.tolist())]
    edges = zip(graph.edge_index.T.tolist(), graph.rating_type.tolist())
    return dict(zip(node, label)), sorted(
        (node[a], node[b], kind) for (a, b), kind in edges
    )


def by_hand(data, user, item, num_hops, only=None):
    store = data[RATES]
    edges = [
        ((0, u), (1, i), kind)
        for (u, i), kind in zip(
            store.edge_index.T.tolist(), store.rating_type.tolist()
        )
        if (u, i) != (user, item)
    ]
    edges += [(b, a, kind) for a, b, kind in edges]
    label = {(0, user): 0, (1, item): 1}
    for hop in range(1, num_hops + 1):
        reached = {b for a, b, _ in edges if a in label and b not in label}
        label.update({b: 2 * hop + b[0] for b in reached})
    label = {k: v for k, v in label.items() if only is None or k in only}
    return label, sorted(e for e in edges if e[0] in label and e[1] in label)


@pytest.mark.parametrize('seed', range(6))
def test_subgraphs_equal_a_plain_search(seed):
    torch.manual_seed(seed)
    index = torch.stack([torch.randint(9, (25,)), torch.randint(12, (25,))])
    data = interaction_graph(index, 10, 13, rating=torch.randint(3, (25,)))
    pairs, num_hops = torch.ones(10, 13).nonzero().T, 1 + seed % 3
    found = graphs(data, pairs, batch_size=130 - 25 * seed, num_hops=num_hops)
    for graph, pair in zip(found, pairs.T.tolist(), strict=True):
        assert graph.node_id[:2].tolist() == pair
        assert describe(graph) == by_hand(data, *pair, num_hops)


def test_caps_sample_uniformly_and_keep_induced_edges(synthetic):
    user, item = synthetic[RATES].edge_index[:, 0].tolist()
    pairs = torch.tensor([[user], [item]]).repeat(1, 600)
    whole, _ = by_hand(synthetic, user, item, 1)
    found = graphs(
        synthetic, pairs, batch_size=1, shuffle=True, max_nodes_per_hop=3
    )
    assert {graph.num_nodes for graph in found} == {8}
    label, edges = describe(found[0])
    assert (label, edges) == by_hand(synthetic, user, item, 1, only=label)
    items = [node for node, value in whole.items() if value == 3]
    labels = [describe(graph)[0] for graph in found]
    for node in items:
        share = sum(node in label for label in labels) / 600
        assert abs(share - 3 / len(items)) < 0.07
    (half,) = graphs(synthetic, pairs[:, :1], sample_ratio=0.5)
    assert half.x[:, 3].sum() == len(items) // 2


def test_subgraphs_for_evaluation_do_not_depend_on_the_batch(synthetic):
    pairs = synthetic[RATES].edge_label_index[:, :20]
    first = graphs(synthetic, pairs, batch_size=3, max_nodes_per_hop=2)
    second = graphs(synthetic, pairs.flip(1), max_nodes_per_hop=2)[::-1]
    assert [*map(describe, first)] == [*map(describe, second)]


def test_a_pairs_own_rating_is_hidden(synthetic):
    pair = synthetic[RATES].edge_index[:, 7:8]
    (before,) = graphs(synthetic, pair)
    types = synthetic[RATES].rating_type
    types[7] = (types[7] + 1) % 5
    synthetic[RATES].rating[7] = types[7] + 1
    assert describe(graphs(synthetic, pair)[0]) == describe(before)


@pytest.mark.parametrize('undirected', [False, True])
def test_edge_dropout(synthetic, undirected):
    pairs = synthetic[RATES].edge_index[:, :200]
    options = dict(edge_dropout=0.3, force_undirected=undirected)
    whole = sum(g.num_edges for g in graphs(synthetic, pairs, **options))
    thinned = graphs(synthetic, pairs, shuffle=True, **options)
    assert abs(sum(g.num_edges for g in thinned) / whole - 0.7) < 0.02
    assert all(g.is_undirected() for g in thinned) == undirected


def test_batches_suit_other_networks(tiny):
    (batch,) = EnclosingSubgraphLoader(tiny)
    assert batch.y.tolist() == [1, 5, 3] and batch.num_graphs == 3
    out = RGCNConv(4, 2, 3)(batch.x, batch.edge_index, batch.rating_type)
    assert global_mean_pool(out, batch.batch).shape == (3, 2)


def test_pairs_out_of_range(tiny):
    with pytest.raises(IndexError, match=r'\[0, 3\)'):
        graphs(tiny, torch.tensor([[0], [3]]))
