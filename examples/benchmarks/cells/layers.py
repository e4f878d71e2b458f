"""A layer of ours and its stock counterpart, forward and backward."""

import argparse
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from measure import Numbers, Step, check_same, medians_on_budget
from stock import layers as stock
from stock.graphs import FORMATS as STOCK_FORMATS
from stock.graphs import Edges, SumConv
from torch import Tensor
from torch_geometric.nn import LGConv, RGCNConv

from torch_geometric_rec import nn
from torch_geometric_rec.ops import Adjacency

from .graphs import LEVELS

FORMATS = (*STOCK_FORMATS, 'Adjacency')
FACTORS, BASES = 16, 4
MAX_STOCK_BYTES = 8e9


class Inputs:
    """One graph in one format. Beside an `Adjacency`, stock layers get the
    best that PyG can prepare: a sorted `EdgeIndex` with filled caches.
    """

    def __init__(self, edges: Edges, form: str) -> None:
        self.form = form
        self.stock_form = 'EdgeIndex' if form == 'Adjacency' else form
        # Sorted here, so that the types stay in step with the edges.
        self.edges = edges if form == 'edge_index' else edges.by_target()
        self.types = self.edges.value

    def convert(self, edges: Edges) -> Any:
        return edges._replace(value=None).to_format(self.stock_form)[0]

    @cached_property
    def stock(self) -> Any:
        return self.convert(self.edges)

    @cached_property
    def per_rating(self) -> list:
        parts = (self.edges.select(self.types == r) for r in range(LEVELS))
        return [self.convert(part) for part in parts]

    def ours(self, typed: bool = False) -> tuple:
        types = [self.types] if typed else []
        if self.form != 'Adjacency':
            return self.stock, *types
        size = (self.edges.num_nodes, self.edges.num_nodes)
        return (Adjacency(self.edges.index, size, *types),)


class Call(NamedTuple):
    """A module and its arguments after ``x``."""

    module: torch.nn.Module
    args: tuple


class Stock(NamedTuple):
    """``edge_rows`` is about how many rows per edge it holds at once."""

    name: str
    module: torch.nn.Module
    args: Callable[[], tuple]
    edge_rows: float = 0
    adopt: Callable[[Numbers], Numbers] = dict


def lr_gccf(graph: Inputs, channels: int) -> tuple[Call, Stock]:
    ours = Call(nn.LRGCCFConv(self_loops=False), graph.ours())
    if graph.form == 'Adjacency':

        def prepared() -> tuple:
            return graph.edges.normalized('symmetric').to_format('EdgeIndex')

        return ours, Stock('normalised matmul', SumConv(), prepared)
    rows = 3 * (graph.form in ('edge_index', 'EdgeIndex'))
    return ours, Stock('LGConv', LGConv(), lambda: (graph.stock,), rows)


def ngcf(graph: Inputs, channels: int) -> tuple[Call, Stock]:
    ours = Call(nn.NGCFConv(channels, channels), graph.ours())
    layer, rows = stock.NGCFLayer(channels), 2 * (graph.form == 'edge_index')
    return ours, Stock('by hand', layer, lambda: (graph.stock,), rows)


def gcmc(graph: Inputs, channels: int) -> tuple[Call, Stock]:
    # Summed, since these widths are no multiples of the number of levels.
    conv = nn.GCMCConv(channels, channels, LEVELS, 'sum', ordinal=False)
    plain = graph.form == 'edge_index'
    return Call(conv, graph.ours(typed=True)), Stock(
        'by hand, per rating',
        stock.GCMCLayer(channels, LEVELS),
        lambda: (
            (graph.stock, graph.types) if plain else (graph.per_rating, None)
        ),
        0.7 * plain,
        partial(stock.adopt_per_rating, num_relations=LEVELS),
    )


def igmc(graph: Inputs, channels: int) -> tuple[Call, Stock]:
    conv = nn.IGMCConv(channels, channels, LEVELS, BASES)
    rgcn = RGCNConv(channels, channels, LEVELS, BASES, aggr='add')
    if graph.form in ('CSR', 'Adjacency'):  # `RGCNConv` takes no CSR matrix.
        split = stock.SplitRGCN(rgcn)
        rival = Stock('by hand, per rating', split, lambda: (graph.per_rating,))
    elif graph.form == 'SparseTensor':
        rival = Stock(
            'RGCNConv', rgcn, partial(graph.edges.to_format, graph.form)
        )
    else:
        rival = Stock('RGCNConv', rgcn, lambda: (graph.stock, graph.types), 0.7)
    ours = Call(conv, graph.ours(typed=True))
    return ours, rival._replace(adopt=stock.adopt_rgcn)


def sgnn(graph: Inputs, channels: int) -> tuple[Call, Stock]:
    shape, device = (graph.edges.num_nodes, FACTORS), graph.types.device
    factors = torch.randn(shape, device=device, requires_grad=True)
    ours = Call(nn.SGNNConv(), (factors, *graph.ours()))
    rows = 4 + 4 * FACTORS / channels
    layer = stock.SGNNLayer()
    return ours, Stock('by hand', layer, lambda: (factors, graph.stock), rows)


LAYERS = {
    'LRGCCFConv': lr_gccf,
    'NGCFConv': ngcf,
    'GCMCConv': gcmc,
    'IGMCConv': igmc,
    'SGNNConv': sgnn,
}


def both_ways(call: Call, x: Tensor, grad: Tensor, numbers: Numbers) -> Step:
    """A step that leaves its output and its gradient in ``numbers``."""
    module, args = call.module.to(x.device), call.args
    learned = [a for a in args if isinstance(a, Tensor) and a.requires_grad]
    leaves = [x, *learned, *module.parameters()]

    def step() -> None:
        numbers.clear()
        out = module(x, *args)
        numbers['gradient'] = torch.autograd.grad(out, leaves, grad)[0]
        numbers['output'] = out.detach()

    return step


def time_layer(
    name: str, graph: Inputs, channels: int, args: argparse.Namespace
) -> dict:
    ours, rival = LAYERS[name](graph, channels)
    calls, cell = {'ours': ours}, {}
    if not args.only_ours:
        cell['against'] = rival.name
        if rival.edge_rows * len(graph.types) * channels * 4 > MAX_STOCK_BYTES:
            cell['skipped'] = f'over {MAX_STOCK_BYTES / 1e9:.0f} GB'
        else:
            rival.module.load_state_dict(rival.adopt(ours.module.state_dict()))
            calls['stock'] = Call(rival.module, rival.args())

    x, grad = torch.randn(2, graph.edges.num_nodes, channels).to(args.device)
    x = x.clone().requires_grad_()
    numbers: dict[str, Numbers] = {side: {} for side in calls}
    steps = {s: both_ways(c, x, grad, numbers[s]) for s, c in calls.items()}
    if graph.form == 'Adjacency':
        steps['ours']()  # It sorts on first use.
    cell.update(medians_on_budget(steps, args.repeats, args.budget))
    if 'stock' in numbers:
        check_same(f'{rival.name} ({name})', numbers['stock'], numbers['ours'])
    return cell
