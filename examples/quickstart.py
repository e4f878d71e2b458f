"""From a file of interactions to recommendations.

Without a file it uses synthetic data, and downloads nothing.
"""

import argparse
import sys

from torch_geometric_rec import Recommender, compare, read_interactions
from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.training.recipes import RECIPES
from torch_geometric_rec.transforms import InteractionSplit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('file', nargs='?', help='a table of users and their items')
for role in ('user', 'item', 'rating'):
    parser.add_argument(f'--{role}', help='its column (default: detected)')
parser.add_argument(
    '--model',
    default='lightgcn',
    choices=RECIPES,
    metavar='NAME',
    help=f'{", ".join(RECIPES)} (default: lightgcn)',
)
parser.add_argument('--save', help='a file for the recommender')
args = parser.parse_args()

try:
    if args.file is None:
        data = SyntheticRatings(test_ratio=0)[0]
    else:
        data = read_interactions(args.file, args.user, args.item, args.rating)

    # A tenth is held out, to see how good the model is.
    _, _, test = InteractionSplit(num_val=0, num_test=0.1)(data)
    print(compare([Recommender(args.model).fit(test)], test).round(4))

    rec = Recommender(args.model).fit(data)
    print(rec.recommend(rec.id_map.to_raw('user')[:2], k=5).to_string())
    if args.save is not None:
        rec.save(args.save)
except (OSError, ValueError) as error:
    sys.exit(str(error))
