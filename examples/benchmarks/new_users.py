"""Recall@20 for users that a recommender was not trained on.

A tenth of the users are held out whole, and 80% of each one's history is then
added. The same users and pairs are scored by a recommender that trained on it.
"""

import torch
from options import dataset_parser, open_dataset

from torch_geometric_rec import Recommender
from torch_geometric_rec.data import RATES, interaction_graph
from torch_geometric_rec.transforms import InteractionSplit

parser = dataset_parser(__doc__, 'ml-1m')
parser.add_argument(
    '--models', nargs='+', default=['lightgcn', 'lr-gccf'], help='those to fit'
)
args = parser.parse_args()

data = open_dataset(args.dataset, args.root)
num_users, num_items = data['user'].num_nodes, data['item'].num_nodes
pairs = torch.cat([data[RATES].edge_index, data[RATES].edge_label_index], dim=1)
# After a shuffle, the newcomers are the last users.
torch.manual_seed(args.seed)
pairs[0] = torch.randperm(num_users)[pairs[0]]
num_old = num_users * 9 // 10
old, new = pairs[:, pairs[0] < num_old], pairs[:, pairs[0] >= num_old]
split = InteractionSplit(0, 0.2, method='user', seed=args.seed)
newcomers = split(interaction_graph(new, num_users, num_items))[2]

everyone = torch.cat([old, newcomers[RATES].edge_index], dim=1)
for name in args.models:
    rec = Recommender(name, args.seed)
    rec.fit(interaction_graph(everyone, num_users, num_items))
    trained = rec.evaluate(newcomers)['recall@20']
    rec.fit(interaction_graph(old, num_old, num_items))
    folded = rec.add_interactions(newcomers).evaluate(newcomers)['recall@20']
    print(f'{name} Trained: {trained:.4f}, Added: {folded:.4f}, ', end='')
    print(f'Share: {folded / trained:.4f}', flush=True)
