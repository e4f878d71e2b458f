"""Our most accurate recipes: one trained model, or with --blend, two models.

A blend first trains its models on a validation split, to choose their epochs
and weights, and then again on all training data.
"""

import torch
from common import load, make_parser, recipe_for, report, trained

from torch_geometric_rec.data import RATES
from torch_geometric_rec.training import evaluate, fit, fit_blend, world
from torch_geometric_rec.transforms import InteractionSplit

RANKING = [('lightgcn', 'best'), ('graph-filter', None)]
RATING = [('gc-mc', 'best'), ('igmc', 'short')]

parser = make_parser(__doc__, 'gowalla')
parser.add_argument('--blend', action='store_true', help='blend two models')
args = parser.parse_args()
data = load(args)

recipes = []
for name, args.preset in RATING if 'rating' in data[RATES] else RANKING:
    recipes.append(recipe_for(args, name))

if not args.blend:
    model = trained(recipes[0], data, args.seed)
else:
    split = InteractionSplit(num_val=0.1, seed=args.seed)
    if args.dataset in ('gowalla', 'yelp2018'):
        # Their lists are ordered, and a list's end is much harder to predict
        # than a random part of it, as the test set is.
        order = torch.arange(data[RATES].num_edges, device=args.device)
        data[RATES].time = order + 1
        split = InteractionSplit(num_val=0.1, method='last')
    val = split(data)[1]
    models = [recipe.build(val) for recipe in recipes]
    chosen = [fit(m, val, val, r).recipe for m, r in zip(models, recipes)]
    blend = fit_blend(models, val)
    if world().rank == 0:
        print('Weights:', [round(w, 1) for w in blend.weights.tolist()])
    models = [trained(recipe, data, args.seed) for recipe in chosen]
    model = type(blend)(models, blend.weights).to(args.device)

report('Test', evaluate(model, data))
