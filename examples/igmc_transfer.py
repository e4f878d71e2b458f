"""IGMC's transfer study: a model trained on one dataset predicts others."""

from common import WITH_SIDE_GRAPHS, experiment_parser, igmc_for, load, report

from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import DATASET_NAMES
from torch_geometric_rec.plot import new_axes, plot_bars
from torch_geometric_rec.training import evaluate

parser = experiment_parser(__doc__, 'ml-100k', epochs=2)
parser.add_argument('--load', help='weights from igmc.py --save')
parser.add_argument(
    '--to',
    nargs='+',
    choices=DATASET_NAMES,
    metavar='NAME',
    default=WITH_SIDE_GRAPHS,
    help='the datasets to predict',
)
args = parser.parse_args()
others = {name: load(args, name) for name in args.to}
if not all('rating' in data[RATES] for data in others.values()):
    parser.error('--to takes only datasets with ratings')
model = igmc_for(args, load(args))

for ax, (name, data) in zip(
    new_axes(1, len(others), (3.4, 3.4))[0], others.items()
):
    error = data[RATES].edge_label - data[RATES].rating.mean()
    mean = {'rmse': float(error.square().mean().sqrt())}
    transfer = evaluate(model, data)
    report(f'Mean of {name}', mean)
    report(f'Transfer to {name}', transfer)
    bars = {
        'Training mean': mean['rmse'],
        f'IGMC from\n{args.dataset}': transfer['rmse'],
    }
    figure = plot_bars({name: bars}, ax, title=name, ylabel='Test RMSE')
figure.savefig(args.out)
