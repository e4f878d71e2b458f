"""NGCF's ablations: the form of its layer, and its kinds of dropout.

Every model starts from random weights. The paper uses gowalla.
"""

from common import experiment_parser, load, recipe_for, report, trained

from torch_geometric_rec.plot import new_axes, plot_bars, plot_lines
from torch_geometric_rec.training import evaluate

FORMS = {
    'Code': {},
    'Code,\nsymmetric': {'normalization': 'symmetric', 'self_loops': 'none'},
    'Paper': {'variant': 'paper'},
    'Paper, not\nunit length': {'variant': 'paper', 'normalize': False},
}
DROPOUTS = {
    'Message': 'dropout',
    'Node': 'node_dropout',
    'Edge': 'edge_dropout',
}

parser = experiment_parser(__doc__, 'ml-100k', epochs=None)
parser.add_argument(
    '--rates',
    type=float,
    nargs='+',
    default=[0, 0.1, 0.3, 0.6],
    help='the dropout rates',
)
args = parser.parse_args()
args.preset = 'scratch'
data = load(args)


def recall(**model_args):
    recipe = recipe_for(args, 'ngcf', model_args=model_args)
    metrics = evaluate(trained(recipe, data, args.seed), data)
    report(f'NGCF with {model_args}', metrics)
    return metrics['recall@20']


forms = {name: recall(**options) for name, options in FORMS.items()}
dropouts = {
    name: {rate: recall(**{'dropout': 0, option: rate}) for rate in args.rates}
    for name, option in DROPOUTS.items()
}

left, right = new_axes(1, 2)[0]
labels = dict(ylabel='Test Recall@20', title=args.dataset)
plot_bars({'NGCF': forms}, left, xlabel='Layer', **labels)
plot_lines(dropouts, right, xlabel='Dropout rate', **labels).savefig(args.out)
