"""Each model against a dense form of its paper."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.loader import EnclosingSubgraphLoader
from torch_geometric_rec.nn import (
    GCMC,
    IGMC,
    LRGCCF,
    NGCF,
    SGNN,
    BiasBaseline,
    LightGCN,
    Popularity,
)

M, N = 120, 90


def joint(data, level=None):
    store = data[RATES]
    keep = slice(None) if level is None else store.rating_type == level
    user, item = store.edge_index[:, keep]
    out = torch.zeros(M + N, M + N)
    out[user, item + M] = 1
    return out + out.T


def symmetric(a):
    scale = a.sum(1).clamp(min=1).rsqrt()
    return scale[:, None] * a * scale


def embedding(model, data):
    return torch.cat(model.eval().get_embedding(data))


@pytest.mark.parametrize('num_layers', [0, 1, 3])
def test_light_gcn(synthetic, num_layers):
    model, s = LightGCN(M, N, 8, num_layers), symmetric(joint(synthetic))
    mean = sum(s.matrix_power(k) for k in range(num_layers + 1)) / (
        num_layers + 1
    )
    assert_close(embedding(model, synthetic), mean @ model.embedding.weight)


@pytest.mark.parametrize('residual', [True, False])
@pytest.mark.parametrize('weights', [True, False])
def test_lr_gccf(synthetic, residual, weights):
    model = LRGCCF(M, N, 8, 2, residual, weights)
    s = symmetric(joint(synthetic) + torch.eye(M + N))
    layers = [torch.nn.init.normal_(model.embedding.weight)]
    for k in range(2):
        weight = model.conv.lins[k].weight.T if weights else torch.eye(8)
        layers.append(s @ layers[-1] @ weight)
    scores = sum(e[:M] @ e[M:].T for e in (layers if residual else layers[-1:]))
    pairs = torch.ones(M, N).nonzero().T
    assert_close(model(synthetic, pairs), scores.flatten())


def test_ngcf(synthetic):
    model = NGCF(M, N, 8, 2)
    s = F.normalize(joint(synthetic) + torch.eye(M + N), p=1)
    x = model.embedding.weight
    parts = [x]
    for conv in model.convs:
        first = s @ x @ conv.weight_sum + conv.bias[0]
        second = ((s @ x) * x) @ conv.weight_product + conv.bias[1]
        x = F.leaky_relu(first, 0.2) + F.leaky_relu(second, 0.2)
        parts.append(F.normalize(x))
    assert_close(embedding(model, synthetic), torch.cat(parts, dim=1))


@pytest.mark.parametrize('kind', ['node_dropout', 'edge_dropout'])
def test_ngcf_drops_the_same_entries_in_every_layer(synthetic, kind):
    model, seen = NGCF(M, N, 8, 2, **{kind: 0.5}), []
    for conv in model.convs:
        conv.register_message_forward_pre_hook(
            lambda module, inputs: seen.append(inputs[0]['matrix'])
        )
    model.get_embedding(synthetic)
    assert torch.equal(seen[0].value, seen[1].value)
    used = torch.zeros(M + N, M + N).index_put(
        (seen[0].row, seen[0].col), seen[0].value
    )
    s = F.normalize(joint(synthetic) + torch.eye(M + N), p=1)
    assert_close(used[used > 0], 2 * s[used > 0])
    assert 0.35 < (used > 0).sum() / (s > 0).sum() < 0.65
    kept = (used > 0).sum(0) / (s > 0).sum(0)
    assert ((kept == 0) | (kept == 1)).all() == (kind == 'node_dropout')


@pytest.mark.parametrize('variant', ['sf', 'rm', 'pe'])
@pytest.mark.parametrize('recursion', ['code', 'paper'])
def test_sgnn(synthetic, variant, recursion):
    model = SGNN(M, N, 8, 3, variant, 4, recursion)
    total = x = torch.nn.init.normal_(model.embedding.weight, std=0.1)
    laplacian = torch.eye(M + N) - symmetric(joint(synthetic))
    spectral = torch.linalg.eigh(laplacian.double()).eigenvectors[:, :4].float()
    n = 1 if variant == 'sf' else 1 / (M + N)
    for layer in range(1, 4):
        f = model.factors.weight if variant == 'rm' else total
        f = spectral if variant == 'sf' else f
        z = f @ f.T @ x
        total = total + (n * z).tanh() / (layer + 1)
        x = z if recursion == 'code' else (n * z).tanh()
    assert_close(embedding(model, synthetic), total, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize('side', [None, 'features', 'graphs'])
def test_gcmc(synthetic, side):
    inputs = [synthetic[name].x.abs_() for name in ('user', 'item')]
    widths = tuple(x.size(1) for x in inputs)
    if side == 'graphs':
        inputs, widths = (
            [(torch.rand(M, M) < 0.02).float(), torch.eye(N)],
            (None, None),
        )
        synthetic['user', 'similar_to', 'user'].edge_index = (
            inputs[0].nonzero().T
        )
    model = GCMC(
        M, N, [1, 2, 3, 4, 5], 22, 6, side=side, side_in_channels=widths
    )
    degree = joint(synthetic).sum(1, keepdim=True).clamp(min=1)
    tables = enumerate(model.conv.weight.chunk(5, dim=1))
    h = torch.cat(
        [joint(synthetic, r) @ w / degree for r, w in tables], 1
    ).relu()
    assert h.size(1) == 20
    if side is not None:
        f = [
            (x / x.sum(1, keepdim=True)).nan_to_num().matmul(e.weight).relu()
            + e.bias
            for x, e in zip(inputs, model.side_encoders)
        ]
        h = torch.cat([h, torch.cat(f)], dim=1)
    user, item = model.lins[0](h[:M]), model.lins[-1](h[M:])
    q = torch.einsum('sr,sab->rab', model.decoder.comp, model.decoder.bases)
    pairs = synthetic[RATES].edge_label_index
    logits = torch.einsum('pa,rab,pb->pr', user[pairs[0]], q, item[pairs[1]])
    assert_close(model.eval().logits(synthetic, pairs), logits)
    assert_close(model.predict_proba(synthetic, pairs), logits.softmax(1))
    assert_close(
        model(synthetic, pairs), logits.softmax(1) @ torch.arange(1.0, 6)
    )


def test_gcmc_matches_levels_by_value(tiny):
    model, index = GCMC(2, 3, [1, 2, 3, 4, 5]).eval(), tiny[RATES].edge_index
    ratings, levels = tiny[RATES].rating, torch.arange(1.0, 6)
    all_levels = interaction_graph(
        index, 2, 3, rating=ratings, rating_levels=levels
    )
    assert_close(model(tiny, index), model(all_levels, index))
    with pytest.raises(ValueError, match='outside the levels'):
        model(interaction_graph(index, 2, 3, rating=ratings / 2), index)


def test_igmc(synthetic):
    x_user = synthetic['user'].x
    model = IGMC(
        [1, 2, 3, 4, 5], 8, side_in_channels=(x_user.size(1), None)
    ).eval()
    pairs = synthetic[RATES].edge_label_index[:, :5]
    (batch,) = EnclosingSubgraphLoader(synthetic, pairs)
    expected = []
    for graph in batch.to_data_list():
        a = torch.zeros(5, graph.num_nodes, graph.num_nodes)
        a[graph.rating_type, graph.edge_index[1], graph.edge_index[0]] = 1
        x, layers = graph.x, []
        for conv in model.net.convs:
            neighbors = (a @ x @ conv.relation_weights()).sum(0)
            x = (neighbors + x @ conv.root + conv.bias).tanh()
            layers.append(x)
        h = torch.cat(layers, dim=1)
        expected.append(
            model.net.head(torch.cat([h[0], h[1], x_user[graph.node_id[0]]]))
        )
    assert_close(model(synthetic, pairs), torch.cat(expected))


def test_igmc_ensembles_average_predictions(synthetic):
    members = [IGMC([1, 2, 3, 4, 5]).eval() for _ in range(3)]
    model, pairs = members.pop(), synthetic[RATES].edge_label_index
    alone = model(synthetic, pairs)
    model.set_ensemble([member.checkpoint() for member in members])
    mean = sum(member(synthetic, pairs) for member in members) / 2
    assert_close(model(synthetic, pairs), mean)
    out = model.train()(synthetic, pairs)
    assert_close(model.eval()(synthetic, pairs), mean)
    out.sum().backward()
    assert_close(model.eval()(synthetic, pairs), alone)


@pytest.mark.parametrize(
    'values, stars, stretch',
    [
        ([0.5, 1, 1.5, 3, 4.5, 5], [1, 1, 2, 3, 5, 5], 1),
        ([1, 20, 21, 60, 81, 100], [1, 1, 2, 3, 5, 5], 20),
        ([1, 2, 2, 3, 4, 4], [1, 2, 2, 3, 4, 4], 1),
    ],
)
def test_igmc_on_another_rating_scale(values, stars, stretch):
    model, index = IGMC([1, 2, 3, 4, 5]).eval(), torch.ones(2, 3).nonzero().T
    other, same = (
        model(interaction_graph(index, 2, 3, rating=torch.tensor(v)), index)
        for v in (values, stars)
    )
    assert_close(other, stretch * same)


def test_popularity(tiny):
    pairs = torch.tensor([[0, 1, 1], [0, 1, 2]])
    assert Popularity(2, 3)(tiny, pairs).tolist() == [1, 2, 0]


def test_bias_baseline_solves_its_ridge_regression(synthetic):
    def design(pairs):
        return torch.cat(
            [F.one_hot(pairs[0], M), F.one_hot(pairs[1], N)], 1
        ).float()

    store = synthetic[RATES]
    x, mean = design(store.edge_index), store.rating.mean()
    gram = x.T @ x + 5 * torch.eye(M + N)
    biases = torch.linalg.solve(gram, x.T @ (store.rating - mean))
    out = BiasBaseline(synthetic.rating_levels)(
        synthetic, store.edge_label_index
    )
    assert_close(
        out, mean + design(store.edge_label_index) @ biases, atol=1e-3, rtol=0
    )
