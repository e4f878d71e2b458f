"""Trains LRGCCFConv to predict the links of an OGB graph, and scores it with
OGB's Evaluator on OGB's own negatives. Needs the package ogb.
"""

import argparse
import sys

import torch
from common import count, device
from torch_geometric.utils import to_undirected

from torch_geometric_rec.datasets import load_ogb
from torch_geometric_rec.nn import LRGCCFConv, bpr_loss
from torch_geometric_rec.ops import Adjacency, pair_dot
from torch_geometric_rec.training import ogb_metrics

# The K of each dataset's Hits@K. The last is judged by its MRR.
CUTOFFS = {
    'ogbl-ddi': 20,
    'ogbl-collab': 50,
    'ogbl-ppa': 100,
    'ogbl-citation2': 10,
}

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
add = parser.add_argument
add('--dataset', default='ogbl-ddi', choices=CUTOFFS, help='the graph')
add('--root', default='data', help='where datasets are kept')
add('--epochs', type=count, default=50, help='the passes over the edges')
add('--seed', type=int, default=0, help='for weights and batches')
add('--device', type=device, default='cpu', help='where to train')
args = parser.parse_args()

try:
    data, split = load_ogb(args.dataset, args.root)  # PygLinkPropPredDataset.
except (ImportError, OSError) as error:
    sys.exit(f'Cannot load {args.dataset}: {error}')
torch.manual_seed(args.seed)

num_nodes = data.num_nodes
edge_index = to_undirected(data.edge_index).to(args.device)  # Training edges.
adjacency = Adjacency(edge_index, (num_nodes, num_nodes))

embedding = torch.nn.Embedding(num_nodes, 64, device=args.device)
torch.nn.init.normal_(embedding.weight, std=0.1)
conv = LRGCCFConv(num_layers=2)
optimizer = torch.optim.Adam(embedding.parameters(), lr=0.01)


def train():
    total = 0
    for batch in torch.randperm(edge_index.size(1)).split(2**18):
        pos = edge_index[:, batch]
        neg = torch.stack([pos[0], torch.randint_like(pos[1], num_nodes)])
        z = conv(embedding.weight, adjacency)
        loss = bpr_loss(pair_dot(z, z, pos), pair_dot(z, z, neg))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() * len(batch)
    return total / edge_index.size(1)


@torch.no_grad()
def test(part):
    z = conv(embedding.weight, adjacency)

    def score(src, dst):
        pairs = torch.stack([src.expand_as(dst), dst]).to(args.device)
        return pair_dot(z, z, pairs.flatten(1)).view_as(dst)

    if 'edge_neg' in part:  # All positives share the negatives.
        pos, neg = score(*part['edge'].T), score(*part['edge_neg'].T)
    else:
        pos = score(part['source_node'], part['target_node'])
        neg = score(part['source_node'][:, None], part['target_node_neg'])
    metrics = ogb_metrics(pos, neg, CUTOFFS[args.dataset])
    return ', '.join(f'{key}: {value:.4f}' for key, value in metrics.items())


for epoch in range(1, args.epochs + 1):
    print(f'Epoch {epoch}, loss: {train():.4f}')
print('Validation', test(split['valid']))
print('Test', test(split['test']))
