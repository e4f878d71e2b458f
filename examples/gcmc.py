"""Trains GC-MC (van den Berg, Kipf and Welling, 2017) to predict ratings.

Published test RMSE: 0.910 on ml-100k (0.905 with --preset features), 0.832 on
ml-1m, 0.917 on flixster, 0.734 on douban and 20.5 on yahoo-music.
"""

from common import load, make_parser, recipe_for, report

from torch_geometric_rec.training import evaluate, fit

args = make_parser(__doc__, 'ml-100k', 'gc-mc').parse_args()
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
fit(model, data, recipe=recipe, checkpoint=args.checkpoint)

report('Test', evaluate(model, data))
