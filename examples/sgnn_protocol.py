"""A benchmark that REPLICATES A PUBLISHED PROTOCOL WHICH SELECTS ON TEST DATA.

SGNN's authors score a fresh sample of test users after every epoch and report
each metric's maximum, which is optimistic. This prints that figure for MF and
for SGNN's variants, beside a clean one from the same run: all users, at the
epoch that validation chose. Use only the clean one to judge a model.
"""

import torch
from common import load, make_parser, recipe_for, report

from torch_geometric_rec.data import RATES
from torch_geometric_rec.training import evaluate, fit
from torch_geometric_rec.transforms import InteractionSplit

SAMPLE_SIZES = {'amazon-electronics': 4096, 'ml-1m-sgnn': 1024}

parser = make_parser(__doc__, 'amazon-electronics')
parser.add_argument(
    '--variants',
    nargs='+',
    choices=['sf', 'rm', 'pe'],
    default=['sf', 'rm', 'pe'],
    help='those of SGNN to train',
)
args = parser.parse_args()
if args.dataset in SAMPLE_SIZES:
    val, test = load(args, split='val'), load(args)
else:  # The authors have no split or sample size for it.
    test, val, whole = InteractionSplit(seed=args.seed)(load(args))
    test[RATES].edge_label_index = whole[RATES].edge_label_index
pairs = test[RATES].edge_label_index
generator = torch.Generator().manual_seed(args.seed)


def score(model, data):
    metrics = evaluate(model, data, [2, 20], ['f1', 'ndcg'])
    return {key: metrics[key] for key in ('f1@2', 'ndcg@20')}


def run(name, model, recipe):
    scores = []

    def score_sample(model, record):
        users = torch.randperm(model.num_users, generator=generator)
        users = users[: SAMPLE_SIZES.get(args.dataset, 1024)].to(args.device)
        sample = test.without_held_out()
        sample[RATES].edge_label_index = pairs[:, torch.isin(pairs[0], users)]
        scores.append(score(model, sample))

    fit(model, test, val, recipe, callback=score_sample)
    if scores:  # Of several processes, only the first has them.
        best = {key: max(epoch[key] for epoch in scores) for key in scores[0]}
        report(f'{name} best on test', best)
    report(f'{name} clean', score(model, test))


recipe = recipe_for(args, 'mf')
mf = recipe.build(test)
run('MF', mf, recipe)
for variant in args.variants:
    args.preset = None if variant == 'sf' else variant
    recipe = recipe_for(args, 'sgnn', warm_start=None)
    model = recipe.build(test)
    recipe.start_from(model, mf, test)
    run(f'SGNN-{variant.upper()}', model, recipe)
