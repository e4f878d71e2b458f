"""Trains a rating model on PyG's own MovieLens100K or IGMCDataset object,
which needs no conversion.
"""

import argparse
import os
import sys

import torch
from common import count, device, report
from torch_geometric.datasets import IGMCDataset, MovieLens100K

from torch_geometric_rec.training import evaluate, fit, get_recipe

NAMES = ('ml-100k', 'flixster', 'douban', 'yahoo-music')

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
add = parser.add_argument
add('--dataset', default='ml-100k', choices=NAMES, help='the graph')
add('--model', default='gc-mc', choices=('gc-mc', 'igmc'), help='the recipe')
add('--root', default='data', help='where datasets are kept, under pyg/')
add('--epochs', type=count, help="the passes, if not the recipe's own number")
add('--seed', type=int, default=0, help='for weights and batches')
add('--device', type=device, default='cpu', help='where to train')
args = parser.parse_args()

root = os.path.join(args.root, 'pyg')
try:
    if args.dataset == 'ml-100k':
        dataset = MovieLens100K(os.path.join(root, 'ml-100k'))
    else:
        dataset = IGMCDataset(root, args.dataset)
except OSError as error:
    sys.exit(f'Cannot load {args.dataset}: {error}')
data = dataset[0].to(args.device)
print(data)
torch.manual_seed(args.seed)

# The default recipe: those of the benchmarks may ask for side graphs.
recipe = get_recipe(args.model)
if args.epochs is not None:
    recipe = recipe.replace(epochs=args.epochs)
model = recipe.build(data)
fit(model, data, recipe=recipe)

report('Test', evaluate(model, data))
