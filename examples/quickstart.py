"""Trains LR-GCCF on synthetic data and recommends items. Downloads nothing."""

import argparse

import torch

from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.nn import LRGCCF, Popularity
from torch_geometric_rec.training import evaluate, fit

argparse.ArgumentParser(description=__doc__).parse_args()
torch.manual_seed(0)

data = SyntheticRatings()[0]  # Training edges, and held-out pairs to test on.
num_users, num_items = data['user'].num_nodes, data['item'].num_nodes

model = LRGCCF(num_users, num_items)
fit(model, data)

users = torch.arange(3)
_, items = model.recommend(data, users, k=5)
for user, row in zip(users.tolist(), items.tolist()):
    print(f'User {user} may like the items {row}')

baseline = Popularity(num_users, num_items)
for name, scored in (('Popularity', baseline), ('LR-GCCF', model)):
    recall, ndcg = evaluate(scored, data, k=20).values()
    print(f'{name:>10}: Recall@20 {recall:.4f}, NDCG@20 {ndcg:.4f}')
