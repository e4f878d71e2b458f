"""GC-MC's cold-start study: some users keep only a few training ratings.

The paper uses --epochs 1000 --users 0 50 100 150 --ratings 1 5 10.
"""

from common import experiment_parser, load, recipe_for, report, trained

from torch_geometric_rec.plot import plot_lines
from torch_geometric_rec.training import evaluate
from torch_geometric_rec.transforms import ColdStart

parser = experiment_parser(__doc__, 'ml-100k', epochs=400)
parser.add_argument(
    '--users',
    type=int,
    nargs='+',
    default=[0, 75, 150],
    help='how many users to make cold',
)
parser.add_argument(
    '--ratings',
    type=int,
    nargs='+',
    default=[1, 10],
    help='how many ratings each of them keeps',
)
args = parser.parse_args()
data = load(args)

rmse = {}
for num_ratings in args.ratings:
    for side in (None, 'features'):
        recipe = recipe_for(args, 'gc-mc', model_args={'side': side})
        name = f'{num_ratings} kept, {side or "no features"}'
        rmse[name] = {}
        for num_users in args.users:
            cold = ColdStart(num_users, num_ratings, seed=args.seed)(data)
            metrics = evaluate(trained(recipe, cold, args.seed), cold)
            report(f'{num_users} cold users, {name}', metrics)
            rmse[name][num_users] = metrics['rmse']

labels = dict(xlabel='Cold users', ylabel='Test RMSE', xticks=args.users)
plot_lines(rmse, title=f'GC-MC on {args.dataset}', **labels).savefig(args.out)
