"""What PyG's LightGCN reaches in a given time, to set beside our recipes.

It gets a normalised SparseTensor, fused Adam, our sampler, and large batches
at a high rate, which get much further in minutes than the paper's settings.
The time counts training alone. It needs torch-sparse.
"""

import time

import torch
from measure import forever
from options import dataset_parser, open_dataset
from stock.graphs import Edges
from torch_geometric.nn import LightGCN

from torch_geometric_rec.loader import TripleLoader
from torch_geometric_rec.ops import top_k
from torch_geometric_rec.training import ranking_metrics

parser = dataset_parser(__doc__, 'gowalla')
add = parser.add_argument
add(
    '--seconds',
    nargs='+',
    type=int,
    default=[30, 60, 120, 180, 240, 300],
    help='when to score',
)
args = parser.parse_args()

torch.manual_seed(args.seed)
data = open_dataset(args.dataset, args.root)
store, num_users = data['rates'], data['user'].num_nodes
adj_t, _ = Edges.of(data).normalized('symmetric').to_format('SparseTensor')
model = LightGCN(data.num_nodes, 64, num_layers=3, normalize=False)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
batches = forever(TripleLoader(data, 32_768, sampling='user'))


def step() -> None:
    user, pos, neg = next(batches)
    pairs = torch.stack([user.repeat(2), torch.cat([pos, neg]) + num_users])
    nodes = torch.cat([user, pairs[1]])
    optimizer.zero_grad()
    scores = model(adj_t, pairs).chunk(2)
    model.recommendation_loss(*scores, nodes, lambda_reg=1e-4 / 2).backward()
    optimizer.step()


spent = 0.0
for seconds in args.seconds:
    start = time.perf_counter() - spent
    while (spent := time.perf_counter() - start) < seconds:
        step()
    with torch.no_grad():
        user, item = model.get_embedding(adj_t).tensor_split([num_users])
    _, ranking = top_k(user, item, 20, exclude=store.edge_index)
    recall, ndcg = ranking_metrics(ranking, store.edge_label_index).values()
    print(f'After {seconds} s Recall@20: {recall:.4f}, NDCG@20: {ndcg:.4f}')
