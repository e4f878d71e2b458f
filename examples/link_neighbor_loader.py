"""Trains LRGCCFConv on neighbourhoods that PyG's LinkNeighborLoader samples,
normalised by the degrees of the full graph. Needs torch-sparse or pyg-lib.
"""

import sys

import torch
from common import count, load, make_parser, report
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE
from torch_geometric.utils import degree

from torch_geometric_rec.data import RATED_BY, RATES
from torch_geometric_rec.nn import LRGCCFConv, bpr_loss
from torch_geometric_rec.ops import pair_dot, top_k
from torch_geometric_rec.training import ranking_metrics

parser = make_parser(__doc__, 'synthetic')
parser.set_defaults(epochs=10)
parser.add_argument('--batch-size', type=count, default=1024,
                    help='pairs per step (default: 1024)')  # fmt: skip
parser.add_argument('--neighbors', type=int, nargs='+', default=[10, 10],
                    help='per hop; -1 takes all (default: 10 10)')  # fmt: skip
args = parser.parse_args()
if not (WITH_TORCH_SPARSE or WITH_PYG_LIB):
    sys.exit(
        'LinkNeighborLoader needs torch-sparse or pyg-lib: pip install '
        'setuptools wheel ninja && pip install --no-build-isolation '
        'torch-scatter torch-sparse'
    )

data = load(args).cpu()  # The loader samples on the CPU.
edge_index = data[RATES].edge_index
for side, index in zip(('user', 'item'), edge_index):
    # The loader hands each batch its nodes' rows of these.
    data[side].n_id = torch.arange(data[side].num_nodes)
    data[side].degree = degree(index, data[side].num_nodes)
num_items = data['item'].num_nodes
known = (edge_index[0] * num_items + edge_index[1]).to(args.device)

# A batch keeps the edges that it scores, as full-graph training does. A layer
# that reads ratings would have to drop them.
loader = LinkNeighborLoader(
    data,
    args.neighbors,
    edge_label_index=(RATES, edge_index),
    neg_sampling='triplet',
    batch_size=args.batch_size,
    shuffle=True,
)
tables = torch.nn.ParameterDict(
    {key: 0.1 * torch.randn(data[key].num_nodes, 64) for key in data.node_types}
).to(args.device)
conv = LRGCCFConv()
optimizer = torch.optim.Adam(tables.parameters(), lr=0.01)


def hop(graph, x, edge_type):
    # A batch is not symmetric: each direction has its own sample.
    src, _, dst = edge_type
    index = graph[edge_type].edge_index
    full = graph[src].degree, graph[dst].degree
    # The sampled neighbours also stand in for those that were left out.
    weight = (full[1] / degree(index[1], len(full[1])))[index[1]]
    return conv((x[src], x[dst]), index, weight, degree=full)


def embed(graph):
    x = {side: table[graph[side].n_id] for side, table in tables.items()}
    for _ in args.neighbors:
        x = {'user': hop(graph, x, RATED_BY), 'item': hop(graph, x, RATES)}
    return x['user'], x['item']


def train():
    total = 0
    for batch in loader:
        user, item = batch.to(args.device)['user'], batch['item']
        pos = torch.stack([user.src_index, item.dst_pos_index])
        neg = torch.stack([user.src_index, item.dst_neg_index.view(-1)])
        # The loader's negatives include true edges.
        key = user.n_id[neg[0]] * num_items + item.n_id[neg[1]]
        keep = ~torch.isin(key, known)
        if not keep.any():
            continue
        z = embed(batch)
        loss = bpr_loss(pair_dot(*z, pos[:, keep]), pair_dot(*z, neg[:, keep]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(loader)


@torch.no_grad()
def test():
    graph = data.clone().to(args.device)
    _, ranking = top_k(*embed(graph), 20, exclude=graph[RATES].edge_index)
    return ranking_metrics(ranking, graph[RATES].edge_label_index, 20)


for epoch in range(1, args.epochs + 1):
    print(f'Epoch {epoch}, loss: {train():.4f}')
report('Test', test())
