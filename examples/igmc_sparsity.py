"""IGMC's sparsity study: IGMC and GC-MC on a share of the training ratings.

The paper uses ml-1m and 40 epochs. All training ratings are thinned here; the
authors' code adds its validation ratings back whole. --epochs is IGMC's.
"""

from common import experiment_parser, load, recipe_for, report, trained

from torch_geometric_rec.plot import plot_lines
from torch_geometric_rec.training import evaluate, get_recipe
from torch_geometric_rec.transforms import Sparsify

parser = experiment_parser(__doc__, 'ml-100k', epochs=5)
parser.add_argument(
    '--ratios',
    type=float,
    nargs='+',
    default=[0.2, 0.1, 0.05, 0.01],
    help='the shares to keep',
)
parser.add_argument(
    '--gcmc-epochs', type=int, default=200, help="GC-MC's passes over the data"
)
args = parser.parse_args()
data = load(args)

recipes = {
    'IGMC': recipe_for(args, 'igmc'),
    'GC-MC': get_recipe('gc-mc', args.dataset, epochs=args.gcmc_epochs),
}
rmse = {name: {} for name in recipes}
for ratio in args.ratios:
    sparse = Sparsify(ratio, seed=args.seed)(data)
    for name, recipe in recipes.items():
        metrics = evaluate(trained(recipe, sparse, args.seed), sparse)
        report(f'{name} on {ratio:g}', metrics)
        rmse[name][f'{ratio:g}'] = metrics['rmse']

labels = dict(xlabel='Share of the training ratings', ylabel='Test RMSE')
plot_lines(rmse, title=args.dataset, **labels).savefig(args.out)
