"""Times each layer on each format beside stock PyG, and the other features.

Layers run forward and backward, and must agree with their counterparts. The
worst ratios print first. The figures go to wide.json, cell by cell, and from
there into speed.md. Naming only layers, or only features, runs only those.
"""

import argparse
import sys
from collections.abc import Iterator

import options
import torch
from cells import report
from cells.features import FEATURES
from cells.graphs import GRAPHS
from cells.layers import FORMATS, LAYERS, Inputs, time_layer
from cells.start_up import start_up
from measure import medians_on_budget
from pages import merge_json
from stock.graphs import Edges, is_missing
from torch_geometric.data import HeteroData

# Without --full: the most edges times channels for each format. The two that
# reach furthest are our slowest and our fastest.
MAX_WORK = dict.fromkeys(FORMATS, 5e7) | {'edge_index': 7e8, 'Adjacency': 7e8}
MAX_PAIRS_IF_SLOW = 2_000_000


def parse_args() -> argparse.Namespace:
    parser = options.new_parser(__doc__, budget=0.1)
    add = parser.add_argument
    add('--graphs', nargs='+', choices=GRAPHS, default=GRAPHS)
    add('--layers', nargs='+', choices=LAYERS)
    add('--formats', nargs='+', choices=FORMATS, default=FORMATS)
    add('--channels', nargs='+', type=options.positive, default=[16, 64, 256])
    add('--features', nargs='+', choices=[*FEATURES, 'start-up'])
    add('--full', action='store_true', help='also run the largest cells')
    args = parser.parse_args()
    if args.layers is None and args.features is None:
        args.layers, args.features = [*LAYERS], [*FEATURES, 'start-up']
    args.layers, args.features = args.layers or [], args.features or []
    return args


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def layer_cells(data: HeteroData, args: argparse.Namespace) -> Iterator[dict]:
    edges = Edges.of(data)
    for form in args.formats if args.layers else []:
        if is_missing(form):
            note(f'  {form} is skipped: it needs torch-sparse')
            continue
        most = MAX_WORK[form] / edges.index.size(1)
        widths = [c for c in args.channels if args.full or c <= most]
        if left_out := [c for c in args.channels if c not in widths]:
            note(f'  {form} at {left_out} channels needs --full')
        graph = Inputs(edges, form) if widths else None
        for channels in widths:
            for layer in args.layers:
                cell = {'layer': layer, 'format': form, 'channels': channels}
                yield cell | time_layer(layer, graph, channels, args)


def feature_cells(data: HeteroData, args: argparse.Namespace) -> Iterator[dict]:
    large = data['rates'].num_edges > MAX_PAIRS_IF_SLOW
    for name in filter(FEATURES.__contains__, args.features):
        set_up, step, slow = FEATURES[name]
        if slow and large and not args.full:
            note(f'  {name} needs --full')
            continue
        set_up(GRAPHS['tiny'](args.root).to(args.device))()  # Imports and JIT.
        steps = {'ours': set_up(data)}
        times = medians_on_budget(steps, args.repeats, args.budget)
        yield {'feature': name, 'step': step, **times}


def all_cells(args: argparse.Namespace) -> Iterator[dict]:
    if 'start-up' in args.features:
        for step, ms in start_up().items():
            yield {'feature': 'start-up', 'step': step, 'graph': '', 'ours': ms}
    if not args.layers and args.features == ['start-up']:
        return
    if args.layers:  # No cell should be the first, which loads Numba.
        warm_up = Inputs(
            Edges.of(GRAPHS['tiny'](args.root).to(args.device)), 'edge_index'
        )
        time_layer('LRGCCFConv', warm_up, 1024, args)
    for name in args.graphs:
        note(name)
        torch.manual_seed(0)
        data = GRAPHS[name](args.root).to(args.device)
        for cells in (layer_cells, feature_cells):
            for cell in cells(data, args):
                yield cell | {'graph': options.on_device(name, args.device)}


def key_of(cell: dict) -> str:
    names = ('layer', 'format', 'channels', 'feature', 'step', 'graph')
    return ', '.join(str(cell[name]) for name in names if cell.get(name))


def main() -> None:
    args = parse_args()
    if args.render:
        return report.render(args.out)
    machine = options.start(args)
    cells = []
    for cell in all_cells(args):
        cells.append(cell | {'machine': machine})
        if options.stores(args):
            merge_json(args.out / 'wide.json', {key_of(cell): cells[-1]})
    print(report.summary(cells))
    if options.stores(args):
        report.render(args.out)


if __name__ == '__main__':
    main()
