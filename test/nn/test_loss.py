import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.nn import bpr_loss, rating_loss, sampled_softmax_loss


def test_bpr_does_not_overflow():
    assert bpr_loss(torch.tensor([-200.0]), torch.zeros(1)) == 200


@pytest.mark.parametrize('size', [1, 7, 1000])
def test_bpr_is_averaged_once(size):
    loss = bpr_loss(torch.ones(size), torch.ones(size))
    assert float(loss) == pytest.approx(0.6931, abs=1e-4)


def test_bpr_does_not_broadcast():
    with pytest.raises(ValueError, match='one negative score per positive'):
        bpr_loss(torch.ones(3), torch.ones(3, 1))


@pytest.mark.parametrize('temperature', [0.02, 0.5])
def test_sampled_softmax_equals_cross_entropy(temperature):
    user = torch.randn(1500, 3, requires_grad=True)
    pos, neg = torch.randn(1500, 3), torch.randn(2000, 3)
    own = F.cosine_similarity(user, pos)[:, None]
    logits = torch.cat([own, F.normalize(user) @ F.normalize(neg).T], dim=1)
    expected = F.cross_entropy(logits / temperature, torch.zeros(1500).long())
    loss = sampled_softmax_loss(user, pos, neg, temperature)
    assert_close(loss, expected)
    assert_close(*(torch.autograd.grad(y, user) for y in (loss, expected)))


def test_softmax_takes_zero_and_tiny_rows_in_float16():
    rows = torch.tensor([[0, 0], [1e-6, 0], [3, 4]]).half()
    out = sampled_softmax_loss(rows, rows, rows, temperature=1.0)
    expected = sampled_softmax_loss(*[rows.float()] * 3, temperature=1.0)
    assert_close(out.float(), expected, rtol=0, atol=0.01)


def test_rating_loss_by_hand():
    logits = torch.tensor([[1.0, 1.0, 2.0], [3.0, 1.0, 4.0]]).log()
    loss = rating_loss(logits, torch.tensor([2, 1]))
    assert float(loss) == pytest.approx((0.6931 + 2.0794) / 2, abs=1e-4)
