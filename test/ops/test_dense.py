import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_geometric_rec.ops import dense
from torch_geometric_rec.ops.rows import squared_norms, take_rows, unit_rows


def assert_same_function(ours, plain, *inputs):
    inputs = [tensor.requires_grad_() for tensor in inputs]
    out, expected = ours(*inputs), plain(*inputs)
    direction = torch.randn_like(out)
    grads = [torch.autograd.grad(y, inputs, direction) for y in (out, expected)]
    assert_close(out, expected, atol=1e-4, rtol=1e-4)
    assert_close(*grads, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize('num_rows', [0, 5, 9216])
def test_matmul(num_rows, monkeypatch):
    monkeypatch.setattr(dense, '_PREFER_ONEDNN', True)
    inputs = torch.randn(50, num_rows).T, torch.randn(50, 40), torch.randn(40)
    assert_same_function(dense.matmul, lambda x, w, b: x @ w + b, *inputs)


@pytest.mark.parametrize('num_rows', [5, 140_000])
def test_take_rows(num_rows):
    rows, x = torch.tensor([4, 0, 4]), torch.randn(num_rows, 64)
    assert_same_function(lambda x: take_rows(x, rows), lambda x: x[rows], x)


def test_row_norms():
    x = torch.randn(9, 5)
    assert_same_function(unit_rows, F.normalize, x)
    assert_same_function(squared_norms, lambda x: (x * x).sum(1), x)


def test_zero_rows_stay_zero():
    x = torch.zeros(2, 3, requires_grad=True)
    out = unit_rows(x)
    out.sum().backward()
    assert not out.any() and not x.grad.any()
