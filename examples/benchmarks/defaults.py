"""Fits each model's `Recommender` with its defaults, and scores it on a
dataset's test pairs. The time is that of `fit`, validation and refit included.
"""

import time

from machine import describe_machine
from options import dataset_parser, open_dataset
from pages import markdown

from torch_geometric_rec import Recommender
from torch_geometric_rec.training.recipes import RECIPES

RATING = ['gc-mc', 'igmc', 'bias']

parser = dataset_parser(__doc__, 'ml-latest-small')
add = parser.add_argument
add(
    '--models',
    nargs='+',
    choices=RECIPES,
    default=[*RECIPES],
    metavar='NAME',
    help='those to fit',
)
args = parser.parse_args()

data = open_dataset(args.dataset, args.root)
rows = []
for name in args.models:
    if name in RATING and 'rating' not in data['rates']:
        continue
    start = time.perf_counter()
    rec = Recommender(name, args.seed).fit(data)
    seconds = time.perf_counter() - start
    scores = [f'{key} {v:.4f}' for key, v in rec.evaluate(data).items()]
    rows.append([name, ', '.join(scores), f'{seconds:.0f} s'])
print(describe_machine(), markdown(['Model', 'Test', 'Fit'], rows), sep='\n')
