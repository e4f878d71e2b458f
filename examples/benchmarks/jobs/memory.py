"""Peak memory of training above the imports, each in a process of its own."""

import argparse
import importlib
from collections.abc import Callable
from functools import partial

import torch
from measure import peak_mb
from process import in_fresh_process
from stock import ranking as stock

from . import ranking, rating
from .contest import RECIPE, Entry

Job = Callable[[argparse.Namespace], list[Entry]]

# In each, the first baseline is stock PyG on an edge_index.
MODELS: dict[str, Job] = {
    'lightgcn': partial(
        ranking.on_edge_index, 'lightgcn', stock.LibraryLightGCN
    ),
    'lr-gccf': partial(ranking.on_edge_index, 'lr-gccf', stock.LRGCCF),
    'ngcf': partial(ranking.on_edge_index, 'ngcf', stock.NGCF),
    'gc-mc': rating.gcmc,
    'igmc': rating.igmc,
}
# Libraries that load on first use are imports too.
LAZY_IMPORTS = ('numba', 'scipy.sparse', 'torch._dynamo')


def train(model: str, kind: str, args: argparse.Namespace) -> float | None:
    """Counts loading the data, preparing the graph and a few steps."""
    for name in LAZY_IMPORTS:
        importlib.import_module(name)
    # Numba loads most of itself, about 70 MB, on its first compilation.
    importlib.import_module('numba').njit(lambda: 0)()
    torch.manual_seed(0)

    def run() -> None:
        entry = next(e for e in MODELS[model](args) if e.kind == kind)
        step = entry.build().step
        # The second step has the optimiser's state. IGMC's vary in size.
        for _ in range(10 if model == 'igmc' else 2):
            step()

    return peak_mb(run, args.device)


def compare(model: str, args: argparse.Namespace) -> list[dict]:
    rows = [{'name': RECIPE, 'kind': 'ours', 'target': None}]
    if not args.only_ours:
        name = 'Stock PyG on edge_index'
        rows.append({'name': name, 'kind': 'baseline', 'target': 3})
    for row in rows:
        peak = in_fresh_process(train, model, row['kind'], args)
        if peak is None:
            row['skipped'] = 'needs Linux'
        else:
            row['value'] = round(peak, 1)
    return rows
