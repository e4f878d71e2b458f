"""Trains NGCF (Wang et al., 2019) to rank items.

Published Recall@20: 0.1570 on gowalla and 0.0579 on yelp2018. The default
recipe starts from LightGCN's embeddings. --preset scratch starts from random
weights, and --preset published also follows the paper's long schedule.
"""

from common import load, make_parser, recipe_for, report

from torch_geometric_rec.training import evaluate, fit

args = make_parser(__doc__, 'gowalla', 'ngcf').parse_args()
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
history = fit(model, data, recipe=recipe, checkpoint=args.checkpoint)

if history.pretrained is not None:
    report('Pre-trained', evaluate(history.pretrained, data, k=20))
report('Test', evaluate(model, data, k=20))
