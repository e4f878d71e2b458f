"""Trains IGMC (Zhang and Chen, 2020) to predict ratings.

Published test RMSE: 0.905 on ml-100k and 0.857 on ml-1m.
"""

from common import WITH_SIDE_GRAPHS, load, make_parser, recipe_for, report

from torch_geometric_rec.data import RATES
from torch_geometric_rec.training import evaluate, fit

parser = make_parser(__doc__, 'ml-100k', 'igmc')
parser.add_argument(
    '--transfer',
    action='store_true',
    help=f'also predict {", ".join(WITH_SIDE_GRAPHS)} with no training on them',
)
args = parser.parse_args()
others = {name: load(args, name) for name in WITH_SIDE_GRAPHS if args.transfer}
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
fit(model, data, recipe=recipe)

for name, other in others.items():
    error = other[RATES].edge_label - other[RATES].rating.mean()
    report(f'Mean of {name}', {'rmse': float(error.square().mean().sqrt())})
    report(f'Transfer to {name}', evaluate(model, other))
report('Test', evaluate(model, data))
