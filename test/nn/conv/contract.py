"""What the contract tests share: the layers, their formulas and graphs."""

import dataclasses
from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

from torch_geometric_rec.nn import (
    GCMCConv,
    IGMCConv,
    LRGCCFConv,
    NGCFConv,
    SGNNConv,
)

WIDTH = 4


def power(degree, exponent):
    return torch.where(degree > 0, degree.clamp(min=1e-9) ** exponent, 0)


def scales(a, normalization, extra=0):
    """Factors for the rows and the columns of a [targets, sources] matrix."""
    rows, cols = a.sum(1) + extra, a.sum(0) + extra
    exponents = {'symmetric': (-0.5, -0.5), 'left': (-1, 0), 'none': (0, 0)}
    row, col = exponents[normalization]
    return (
        power(rows, row) if row else torch.ones_like(rows),
        power(cols, col) if col else torch.ones_like(cols),
    )


def smooth(a, x_src, x_dst, normalization, loops):
    row, col = scales(a, normalization, extra=loops == 'before')
    out = (row[:, None] * a * col) @ x_src
    if loops == 'before' and normalization != 'none':
        return out + x_dst / (a.sum(1, keepdim=True) + 1)
    return out if loops == 'none' else out + x_dst


def dense_gcmc(conv, g, x_src, x_dst):
    row, col = scales(g.dense(), conv.normalization)
    blocks = conv.weight.chunk(conv.num_relations, dim=1)
    outs = []
    for r, block in enumerate(blocks):
        weight = sum(blocks[: r + 1]) if conv.ordinal else block
        outs.append((row[:, None] * g.dense(r) * col) @ x_src @ weight)
    out = torch.cat(outs, dim=1) if conv.accum == 'stack' else sum(outs)
    return out if conv.bias is None else out + conv.bias


def dense_igmc(conv, g, x_src, x_dst):
    out = 0 if conv.root is None else x_dst @ conv.root + conv.bias
    bases = conv.weight.chunk(conv.num_bases, dim=1)
    for r in range(conv.num_relations):
        a = g.dense(r)
        if conv.aggr == 'mean':
            count = g.dense(r, weighted=False).sum(1, keepdim=True)
            a = a / count.clamp(min=1)
        weight = sum(c * basis for c, basis in zip(conv.comp[r], bases))
        out = out + a @ x_src @ weight
    return out


def dense_ngcf(conv, g, x_src, x_dst):
    mixed = smooth(g.dense(), x_src, x_dst, conv.normalization, conv.self_loops)
    w1, w2 = conv.weight_sum, conv.weight_product
    if conv.variant == 'paper':
        return F.leaky_relu((mixed + x_dst) @ w1 + (mixed * x_dst) @ w2, 0.2)
    first = F.leaky_relu(mixed @ w1 + conv.bias[0], 0.2)
    return first + F.leaky_relu((mixed * x_dst) @ w2 + conv.bias[1], 0.2)


def dense_lr_gccf(conv, g, x_src, x_dst):
    loops = 'before' if conv.self_loops else 'none'
    outs = [x_dst]
    for hop in range(conv.num_layers):
        x_src = smooth(g.dense(), x_src, outs[-1], 'symmetric', loops)
        if conv.in_channels is not None:
            x_src = x_src @ conv.lins[hop].weight.T
        outs.append(x_src)
    return torch.cat(outs, dim=1) if conv.residual else outs[-1]


def dense_sgnn(conv, g, x_src, x_dst):
    return (g.dense() * (x_dst.sin() @ x_src.sin().T)) @ x_src


@dataclasses.dataclass
class Case:
    cls: type
    dense: Callable
    args: tuple
    options: dict
    device: str = 'cpu'

    def make(self, in_channels=WIDTH, **kwargs):
        args = (in_channels, *self.args) if self.args else ()
        return self.cls(*args, **{**self.options, **kwargs}).to(self.device)

    def on(self, device):
        """The case whose layers, graphs and features are on ``device``."""
        return dataclasses.replace(self, device=device)

    def features(self, num_nodes=7):
        x = torch.randn(num_nodes, WIDTH).double()
        return x.to(self.device).requires_grad_()

    @property
    def num_types(self):
        return self.args[1] if len(self.args) > 1 else 0


def case(cls, dense, *args, **options):
    words = [*map(str, args), *(f'{k}={v}' for k, v in options.items())]
    name = '-'.join([cls.__name__, *words])
    return pytest.param(Case(cls, dense, args, options), id=name)


FIVE = [
    case(GCMCConv, dense_gcmc, 6, 3),
    case(IGMCConv, dense_igmc, 6, 3),
    case(NGCFConv, dense_ngcf, 6),
    case(LRGCCFConv, dense_lr_gccf, 6),
    case(SGNNConv, dense_sgnn),
]
ONE_HOP = FIVE + [
    case(GCMCConv, dense_gcmc, 5, 3, accum='sum', normalization='symmetric'),
    case(GCMCConv, dense_gcmc, 5, 3, accum='sum', ordinal=False, bias=True),
    case(GCMCConv, dense_gcmc, 6, 3, ordinal=True, normalization='none'),
    case(IGMCConv, dense_igmc, 6, 3, aggr='mean'),
    case(IGMCConv, dense_igmc, 2, 3, aggr='mean'),
    case(IGMCConv, dense_igmc, 2, 3, root_weight=False, bias=False),
    case(IGMCConv, dense_igmc, 3, 9, num_bases=2),
    case(IGMCConv, dense_igmc, 3, 9, num_bases=2, aggr='mean'),
    case(NGCFConv, dense_ngcf, 6, variant='paper'),
    case(NGCFConv, dense_ngcf, 6, self_loops='after'),
    case(NGCFConv, dense_ngcf, 6, self_loops='none'),
    case(NGCFConv, dense_ngcf, 6, normalization='none'),
    case(LRGCCFConv, dense_lr_gccf, residual=True),
    case(LRGCCFConv, dense_lr_gccf, self_loops=False),
]
ALL = ONE_HOP + [
    case(LRGCCFConv, dense_lr_gccf, num_layers=3),
    case(LRGCCFConv, dense_lr_gccf, 5, num_layers=2, residual=True),
]
five = pytest.mark.parametrize('layer', FIVE)
one_hop = pytest.mark.parametrize('layer', ONE_HOP)
every = pytest.mark.parametrize('layer', ALL)
torch_sparse = pytest.mark.skipif(
    not WITH_TORCH_SPARSE, reason='needs the extra [sparse]'
)


class Graph:
    """Random edges with a repeat and a loop; the last nodes are isolated."""

    def __init__(self, layer, size=(7, 7), num_edges=20, weighted=False):
        self.size = size
        self.index = torch.stack(
            [torch.randint(max(n - 1, 1), (num_edges,)) for n in size]
        ).to(layer.device)
        self.index[:, :2] = 0
        self.type = self.weight = None
        if layer.num_types:
            types = torch.randint(layer.num_types, (num_edges,))
            self.type = types.to(layer.device)
        if weighted:
            self.weight = torch.rand(num_edges).double().to(layer.device) + 0.5

    def dense(self, relation=None, weighted=True):
        value = torch.ones_like(self.index[0]).double()
        if weighted and self.weight is not None:
            value = self.weight
        if relation is not None:
            value = value * (self.type == relation)
        out = value.new_zeros(self.size[::-1])
        return out.index_put((self.index[1], self.index[0]), value, True)

    def keep(self, index):
        self.index = self.index[:, index]
        self.type = None if self.type is None else self.type[index]
        self.weight = None if self.weight is None else self.weight[index]

    def coalesce(self):
        key = (self.index[1] * self.size[0] + self.index[0]).tolist()
        self.keep([key.index(value) for value in sorted(set(key))])

    def sparse_tensor(self, value=None):
        """Also sorts the edges as it stores them, and keeps the repeats."""
        order = (self.index[1] * self.size[0] + self.index[0]).argsort()
        self.keep(order)
        return SparseTensor(
            row=self.index[1],
            col=self.index[0],
            value=None if value is None else value[order],
            sparse_sizes=self.size[::-1],
        )


def call(conv, x, edges, edge_type=None, edge_weight=None, **kwargs):
    if isinstance(conv, SGNNConv):
        factors = tuple(v.sin() for v in x) if isinstance(x, tuple) else x.sin()
        return conv(x, factors, edges, edge_weight, **kwargs)
    if isinstance(conv, (GCMCConv, IGMCConv)):
        return conv(x, edges, edge_type, edge_weight, **kwargs)
    return conv(x, edges, edge_weight, **kwargs)


def run(conv, x, g, **kwargs):
    return call(conv, x, g.index, g.type, g.weight, **kwargs)


def assert_same_with_gradients(out, expected, inputs):
    assert_close(out, expected)
    direction = torch.randn_like(out)
    grads = [
        torch.autograd.grad(
            y, inputs, direction, retain_graph=True, materialize_grads=True
        )
        for y in (out, expected)
    ]
    assert_close(*grads)


class Model(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index, edge_type=None):
        return call(self.conv, x, edge_index, edge_type)
