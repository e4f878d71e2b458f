"""Maps six users and their items, with no NGCF layer and with three.

Both models start from random weights. The paper uses gowalla and t-SNE; this
uses principal components.
"""

import torch
from common import experiment_parser, load, recipe_for, trained

from torch_geometric_rec.plot import new_axes, plot_embedding_map

args = experiment_parser(__doc__, 'amazon-electronics', epochs=10).parse_args()
args.preset = 'scratch'
data = load(args)
users = torch.randperm(data['user'].num_nodes)[:6].tolist()

for ax, depth in zip(new_axes(1, 2)[0], (0, 3)):
    recipe = recipe_for(args, 'ngcf', model_args={'num_layers': depth})
    model = trained(recipe, data, args.seed)
    title = f'{args.dataset}, {depth} layers'
    figure = plot_embedding_map(model, data, users, ax, title=title)
figure.savefig(args.out)
