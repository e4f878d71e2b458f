"""Peak memory of LR-GCCF on a synthetic graph whose dense form takes 40 GB."""

import argparse
import resource

import torch

from torch_geometric_rec.data import interaction_graph
from torch_geometric_rec.nn import LRGCCF
from torch_geometric_rec.training import evaluate, fit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--nodes', type=int, default=100_000, help='on each side')
n = parser.parse_args().nodes


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


imports = peak_mb()
torch.manual_seed(0)
held_out = torch.stack([torch.arange(n), torch.randint(n, (n,))])
edges = torch.randint(n, (2, 3 * n))
data = interaction_graph(edges, n, n, edge_label_index=held_out)
model = LRGCCF(n, n)
fit(model, data, epochs=1)
print(f'Training: {peak_mb() - imports:.0f} MB above the imports')
evaluate(model, data)
print(f'And ranking for every user: {peak_mb() - imports:.0f} MB')
