"""Trains SGNN (Yu et al., 2021) to rank items, from matrix factorisation.

The authors report F1@2 0.0190 and NDCG@20 0.0457 on amazon-electronics, and
0.0852 and 0.2743 on ml-1m-sgnn, each the best test score of any epoch on a
sample of users. This script chooses the epoch on validation data and scores
all users, which gives less. sgnn_protocol.py follows the authors.
"""

from common import load, make_parser, recipe_for, report

from torch_geometric_rec.training import evaluate, fit

args = make_parser(__doc__, 'amazon-electronics', 'sgnn').parse_args()
has_val = args.dataset in ('amazon-electronics', 'ml-1m-sgnn')
val = load(args, split='val') if has_val else None
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
history = fit(model, data, val, recipe, checkpoint=args.checkpoint)

for title, trained in (('Pre-trained', history.pretrained), ('Test', model)):
    if trained is not None:
        metrics = evaluate(trained, data, [2, 20], ['f1', 'recall', 'ndcg'])
        report(title, {k: metrics[k] for k in ('recall@20', 'ndcg@20', 'f1@2')})
