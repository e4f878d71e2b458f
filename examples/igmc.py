"""Trains IGMC (Zhang and Chen, 2020) to predict ratings.

Published test RMSE: 0.905 on ml-100k and 0.857 on ml-1m. --preset published
follows the paper's longer schedule.
"""

import torch
from common import load, make_parser, output_file, recipe_for, report

from torch_geometric_rec.training import evaluate, fit, world

parser = make_parser(__doc__, 'ml-100k', 'igmc')
parser.add_argument('--save', type=output_file, help='a file for the weights')
args = parser.parse_args()
data = load(args)

recipe = recipe_for(args)
model = recipe.build(data)
fit(model, data, recipe=recipe, checkpoint=args.checkpoint)

report('Test', evaluate(model, data))
if args.save is not None and world().rank == 0:
    torch.save(model.state_dict(), args.save)
