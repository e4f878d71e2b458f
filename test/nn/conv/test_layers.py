"""What is particular to one layer: hand-worked values and PyG's own layers."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GCNConv, MessagePassing, RGCNConv
from torch_geometric.utils import to_torch_coo_tensor

from torch_geometric_rec.nn import (
    GCMCConv,
    IGMCConv,
    LRGCCFConv,
    NGCFConv,
    SGNNConv,
)

PAIRS = torch.tensor([[0, 0, 1], [0, 1, 1]])
JOINT = torch.tensor([[0, 0, 1, 2, 3, 3], [2, 3, 3, 0, 0, 1]])
TYPES = torch.tensor([0, 1, 2, 0, 1, 2])


def test_reprs():
    assert str(GCMCConv(16, 30, 5)) == 'GCMCConv(16, 30, num_relations=5)'
    assert str(IGMCConv(16, 32, 5)) == 'IGMCConv(16, 32, num_relations=5)'
    assert str(NGCFConv(16, 32)) == 'NGCFConv(16, 32)'
    assert str(LRGCCFConv(num_layers=3)) == 'LRGCCFConv(num_layers=3)'
    assert str(SGNNConv()) == 'SGNNConv()'


def test_pyg_still_has_the_flag_that_fused_hooks_need():
    assert MessagePassing.SUPPORTS_FUSED_EDGE_INDEX is False


def test_degree_zero():
    x = torch.arange(1.0, 6.0).view(5, 1).requires_grad_()
    weight = torch.ones(6, requires_grad=True)
    out = LRGCCFConv(self_loops=False)(x, JOINT, weight)
    expected = torch.tensor([4.1213, 2.8284, 0.7071, 1.9142, 0])
    assert_close(out.view(-1), expected, atol=1e-4, rtol=0)
    out.sum().backward()
    assert x.grad.isfinite().all() and weight.grad.isfinite().all()


@pytest.mark.parametrize('make', [LRGCCFConv, lambda: NGCFConv(3, 3)])
def test_no_self_loops_across_node_types(make):
    user, item = torch.randn(2, 3, requires_grad=True), torch.randn(3, 3)
    make()((user, item), torch.tensor([[0, 1], [1, 0]]))[0].sum().backward()
    assert user.grad[0].abs().sum() == 0 and user.grad[1].abs().sum() > 0


def test_lr_gccf_equals_gcn_conv():
    ours, theirs, x = LRGCCFConv(3, 4), GCNConv(3, 4), torch.randn(5, 3)
    theirs.lin.load_state_dict(ours.lins[0].state_dict())
    assert_close(ours(x, JOINT), theirs(x, JOINT))


def test_lr_gccf_pair_makes_one_hop():
    with pytest.raises(ValueError, match='one hop'):
        LRGCCFConv(num_layers=2)((torch.ones(2, 1), torch.ones(3, 1)), PAIRS)


@pytest.mark.parametrize('aggr', ['add', 'mean'])
def test_igmc_equals_rgcn_conv(aggr):
    ours = IGMCConv((3, 2), 4, 3, aggr=aggr)
    theirs = RGCNConv((3, 2), 4, 3, num_bases=4, aggr=aggr)
    bases = ours.weight.view(3, 4, 4).transpose(0, 1)
    theirs.load_state_dict({**ours.state_dict(), 'weight': bases})
    x = torch.randn(5, 3), torch.randn(5, 2)
    assert_close(ours(x, JOINT, TYPES), theirs(x, JOINT, TYPES))


def test_igmc_penalty_by_hand():
    conv = IGMCConv(1, 2, num_relations=3, num_bases=1)
    conv.weight.data = torch.tensor([[1.0, 2.0]])
    conv.comp.data = torch.tensor([[1.0], [2.0], [4.0]])
    assert conv.adjacent_rating_penalty() == (1 + 4) * (1 + 4)


@pytest.mark.parametrize('cls', [GCMCConv, IGMCConv])
@pytest.mark.parametrize('num_relations', [3, 18])
def test_ids_stand_for_one_hot_rows(cls, num_relations):
    conv, ids = cls(5, 18, num_relations), torch.tensor([4, 2, 2, 0, 1])
    eye = torch.eye(5)
    assert_close(conv(None, JOINT, TYPES), conv(eye, JOINT, TYPES))
    assert_close(conv(ids, JOINT, TYPES), conv(eye[ids], JOINT, TYPES))
    with pytest.raises(IndexError, match='node ids'):
        conv(ids + 1, JOINT, TYPES)
    with pytest.raises(ValueError, match="explicit 'in_channels'"):
        cls(-1, 18, num_relations)(None, JOINT, TYPES)


@pytest.mark.parametrize('x', [None, torch.arange(40), torch.eye(40)])
def test_gcmc_node_dropout_silences_whole_nodes(x):
    # Two rings of types, and weights that show which source reached a target.
    source = torch.arange(40).repeat(2)
    edge_index = torch.stack([source, (source + 1) % 40])
    edge_index[1, 40:] = (edge_index[1, 40:] + 1) % 40
    types = torch.arange(2).repeat_interleave(40)
    conv = GCMCConv(40, 2, 2, dropout=0.75)
    torch.nn.init.ones_(conv.weight)
    out = conv(x, edge_index, types)
    sent = out[edge_index[1], types].view(2, 40)
    assert torch.equal(sent[0], sent[1])
    # Degrees stay 2, and survivors are scaled by 4.
    assert sent.unique().tolist() == [0, 2]
    assert conv.eval()(x, edge_index, types).unique().tolist() == [0.5]


def test_gcmc_stack_needs_a_multiple():
    with pytest.raises(ValueError, match='multiple'):
        GCMCConv(4, 7, 3)


def test_ngcf_paper_form_equals_its_messages():
    conv, x = NGCFConv(3, 3, variant='paper'), torch.randn(5, 3)
    degree, expected = JOINT[0].bincount(), x @ conv.weight_sum
    for j, i in JOINT.T:
        message = x[j] @ conv.weight_sum + (x[j] * x[i]) @ conv.weight_product
        expected[i] += message / (degree[i] * degree[j]).sqrt()
    assert_close(conv(x, JOINT), torch.nn.functional.leaky_relu(expected, 0.2))


def test_ngcf_message_dropout():
    conv, x = NGCFConv(3, 400, dropout=0.25), torch.randn(5, 3)
    out, whole = conv(x, JOINT), conv.eval()(x, JOINT)
    assert_close(out[out != 0], whole[out != 0] / 0.75)
    assert 0.2 < (out == 0).float().mean() < 0.3


def test_sgnn_low_rank_equals_the_complete_graph():
    conv, x, factors = SGNNConv(), torch.randn(5, 3), torch.randn(5, 2)
    out = conv(x, factors)
    assert_close(out, factors @ factors.T @ x)
    assert_close(conv(x, factors, torch.ones(5, 5).nonzero().T), out)
    users, items = factors[:2], factors[2:]
    blocks = conv((x[:2], None), (users, items)) + conv(x[2:], items)
    assert_close(blocks, out[2:])


@pytest.mark.parametrize('cls', [GCMCConv, IGMCConv])
def test_unit_weights_are_not_taken_for_types(cls):
    adj_t = to_torch_coo_tensor(JOINT, size=5)
    with pytest.raises(ValueError, match="needs an 'edge_type'"):
        cls(5, 6, 3)(None, adj_t)


def test_negative_degrees_are_refused():
    with pytest.raises(ValueError, match='negative degree'):
        LRGCCFConv()(torch.ones(5, 1), JOINT, -torch.ones(6))
