"""Times LRGCCFConv, forward and backward, beside the best of stock PyG.

All use LightGCN's normalisation, and are first checked to agree. The default
layer, which adds self-loops, is timed too.
"""

import argparse
import statistics
import time

import torch
from machine import describe_machine
from torch_geometric import EdgeIndex
from torch_geometric.nn import LGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from torch_geometric_rec.datasets import DATASET_NAMES, get_dataset
from torch_geometric_rec.nn import LRGCCFConv
from torch_geometric_rec.ops import Adjacency

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--dataset', default='gowalla', choices=DATASET_NAMES)
parser.add_argument('--root', default='data')
parser.add_argument('--channels', type=int, default=64)
parser.add_argument('--repeats', type=int, default=15)
args = parser.parse_args()

graph = get_dataset(args.dataset, args.root)[0].to_homogeneous()
edge_index, size = graph.edge_index, (graph.num_nodes, graph.num_nodes)
x = torch.randn(graph.num_nodes, args.channels, requires_grad=True)
grad = torch.randn_like(x)

adjacency = Adjacency(edge_index, size)
by_row = EdgeIndex(edge_index, sparse_size=size).sort_by('row')[0].fill_cache_()
_, weight = gcn_norm(by_row.as_tensor(), None, size[0], add_self_loops=False)
stock, ours, looped = LGConv(), LRGCCFConv(self_loops=False), LRGCCFConv()

contests = {
    'sorted EdgeIndex.matmul': (lambda: by_row.matmul(x, weight), adjacency),
    'LGConv on edge_index': (lambda: stock(x, edge_index), edge_index),
}


def step(forward):
    out = forward()
    return out, *torch.autograd.grad(out, x, grad)


print(describe_machine())
for rival, (baseline, edges) in contests.items():
    kind = 'Adjacency' if edges is adjacency else 'edge_index'
    jobs = {
        rival: baseline,
        f'ours on {kind}': lambda edges=edges: ours(x, edges),
        '  with self-loops': lambda edges=edges: looped(x, edges),
    }
    expected, actual, _ = (step(job) for job in jobs.values())
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    times = {name: [] for name in jobs}
    for _ in range(args.repeats):  # In turn, so that drift hits all alike.
        for name, job in jobs.items():
            start = time.perf_counter()
            step(job)
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(value) for name, value in times.items()}
    for name, median in medians.items():
        print(f'{name:26}{1e3 * median:8.1f} ms{medians[rival] / median:7.1f}x')
