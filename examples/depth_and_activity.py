"""Recall of NGCF and LR-GCCF by depth, and by how active a user is.

Users form four groups with equal totals of interactions. Both models start
from random weights. The papers use gowalla.
"""

import torch
from common import experiment_parser, load, recipe_for, report, trained

from torch_geometric_rec.data import RATES
from torch_geometric_rec.plot import new_axes, plot_bars, plot_lines
from torch_geometric_rec.training import evaluate

parser = experiment_parser(__doc__, 'ml-100k', epochs=None)
parser.add_argument(
    '--depths',
    type=int,
    nargs='+',
    default=[0, 1, 2, 3, 4],
    help='the numbers of layers',
)
args = parser.parse_args()
data = load(args)

degree = data[RATES].edge_index[0].bincount(minlength=data['user'].num_nodes)
ordered = degree.sort().values
quarters = degree.sum() * torch.arange(1, 5, device=degree.device) // 4
limits = ordered[torch.searchsorted(ordered.cumsum(0), quarters)].unique()
pairs = data[RATES].edge_label_index
group = torch.searchsorted(limits, degree[pairs[0]])

by_depth, by_activity = {}, {}
for name, preset in (('NGCF', 'scratch'), ('LR-GCCF', None)):
    args.preset = preset
    by_depth[name], by_activity[name] = {}, {}
    for depth in args.depths:
        recipe = recipe_for(args, name, model_args={'num_layers': depth})
        model = trained(recipe, data, args.seed)
        metrics = evaluate(model, data)
        report(f'{name} with {depth} layers', metrics)
        by_depth[name][depth] = metrics['recall@20']
    for index in group.unique().tolist():
        part = data.without_held_out()
        part[RATES].edge_label_index = pairs[:, group == index]
        recall = evaluate(model, part)['recall@20']
        by_activity[name][f'≤ {limits[index]}'] = recall

left, right = new_axes(1, 2)[0]
labels = dict(ylabel='Test Recall@20', title=args.dataset)
plot_lines(by_depth, left, xlabel='Layers', xticks=args.depths, **labels)
labels['title'] += f', {args.depths[-1]} layers'
figure = plot_bars(
    by_activity, right, xlabel="A user's training items", **labels
)
figure.savefig(args.out)
