"""Trains LR-GCCF (Chen et al., 2020) to rank items.

The paper reports 0.1518 on gowalla for a capped recall that it calls HR@20. A
rerun of the authors' code gives Recall@20 0.1519 there, and 0.0558 on yelp2018.
"""

from common import load, make_parser, recipe_for, report

from torch_geometric_rec.training import evaluate, fit

args = make_parser(__doc__, 'gowalla', 'lr-gccf').parse_args()
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
fit(model, data, recipe=recipe, checkpoint=args.checkpoint)

report('Test', evaluate(model, data, k=20))
