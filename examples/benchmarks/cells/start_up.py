"""Import time and first calls, which only a fresh process can show."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable


def first_calls() -> dict[str, float]:
    times = {}

    def clock(name: str, step: Callable, *args: object) -> None:
        start = time.perf_counter()
        step(*args)
        times[name] = 1e3 * (time.perf_counter() - start)

    importlib.import_module('torch_geometric')
    name = 'torch_geometric_rec'
    clock(f'import {name}', importlib.import_module, name)

    import torch

    from torch_geometric_rec import datasets, loader, nn

    data = datasets.SyntheticRatings()[0]
    graph = data.to_homogeneous()
    x = torch.randn(graph.num_nodes, 16)
    clock('first layer call', nn.LRGCCFConv(), x, graph.edge_index)
    for cls in (loader.TripleLoader, loader.EnclosingSubgraphLoader):
        clock(f'first batch of {cls.__name__}', next, iter(cls(data)))
    return times


def start_up() -> dict[str, float]:
    """Milliseconds, each on top of PyG's import and of the steps before it."""
    out = {}
    with tempfile.TemporaryDirectory() as cache:
        for state in ('cold', 'warm'):
            output = subprocess.check_output(
                [sys.executable, __file__],
                env={**os.environ, 'NUMBA_CACHE_DIR': cache},
            )
            for name, ms in json.loads(output).items():
                # The second import replaces the first, which may read the disk.
                suffix = f', {state} Numba cache' * name.startswith('first')
                out[name + suffix] = ms
    return out


if __name__ == '__main__':
    print(json.dumps(first_calls()))
