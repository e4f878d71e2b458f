"""Ranks items with a graph filter, ChebyCF or GF-CF, which needs no training.

Published Recall@20 on gowalla: 0.1941, and 0.1849 with --preset gf-cf.
"""

import time

from common import load, make_parser, recipe_for, report, trained

from torch_geometric_rec.training import evaluate

args = make_parser(__doc__, 'gowalla', 'graph-filter').parse_args()
data = load(args)

start = time.perf_counter()
model = trained(recipe_for(args), data, args.seed)
print(f'Fit seconds: {time.perf_counter() - start:.1f}')

report('Test', evaluate(model, data, k=20))
