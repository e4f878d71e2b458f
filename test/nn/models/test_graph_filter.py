import numpy as np
import pytest
import torch
from torch.testing import assert_close

from torch_geometric_rec.data import RATES
from torch_geometric_rec.nn import GraphFilter
from torch_geometric_rec.nn.models.graph_filter import plateau_coefficients
from torch_geometric_rec.training import fit


def test_the_polynomial_passes_through_the_plateau():
    points = np.cos(np.pi * (8.5 - np.arange(9)) / 9)
    gains = np.polynomial.chebyshev.chebval(points, plateau_coefficients(8, 1))
    by_hand = [1, 0.962, 0.853, 0.692, 0.5, 0.308, 0.147, 0.038, 0]
    assert gains == pytest.approx(by_hand, abs=1.1e-3)


@pytest.mark.parametrize('variant', ['chebycf', 'gf-cf'])
def test_scores_equal_the_dense_formula(synthetic, variant):
    model = GraphFilter(120, 90, variant, rank=4)
    fit(model, synthetic)
    x = torch.zeros(120, 90).double()
    x[tuple(synthetic[RATES].edge_index)] = 1
    degree = x.sum(0)
    r = x / (x.sum(1, keepdim=True) * degree).clamp(min=1).sqrt()
    values, vectors = torch.linalg.eigh(r.T @ r)
    low = vectors[:, -4:] @ vectors[:, -4:].T
    if variant == 'gf-cf':
        low = (x / degree.clamp(min=1).sqrt()) @ low * degree.sqrt()
        expected = x @ r.T @ r + 0.3 * low
    else:
        gains = np.polynomial.chebyshev.chebval(
            1 - 2 * values.numpy(), plateau_coefficients(8, 1.5)
        )
        matrix = (vectors * torch.tensor(gains)) @ vectors.T + 0.2 * low
        expected = (x / degree.clamp(min=1) ** 0.4) @ matrix * degree**0.4
    pairs = torch.ones(120, 90).nonzero()[torch.randperm(120 * 90)].T
    scores = model(synthetic, pairs).double()
    assert_close(scores, expected[tuple(pairs)], atol=5e-3, rtol=0)


def test_it_must_be_fitted(synthetic):
    with pytest.raises(RuntimeError, match="call 'fit'"):
        GraphFilter(120, 90).recommend(synthetic)
