"""Draws the five test subgraphs that IGMC rates highest, and the lowest."""

import torch
from common import experiment_parser, igmc_for, load

from torch_geometric_rec.data import RATES
from torch_geometric_rec.loader import EnclosingSubgraphLoader
from torch_geometric_rec.plot import plot_subgraphs

parser = experiment_parser(__doc__, 'flixster', epochs=4)
parser.add_argument('--load', help='weights from igmc.py --save')
args = parser.parse_args()
data = load(args)
model = igmc_for(args, data)

pairs, rating = data[RATES].edge_label_index, data[RATES].edge_label
with torch.no_grad():
    prediction = model(data, pairs)
order = prediction.argsort(descending=True)
shown = torch.cat([order[:5], order[-5:].flip(0)])

cap = model.extractor.max_nodes_per_hop
(batch,) = EnclosingSubgraphLoader(data, pairs[:, shown], max_nodes_per_hop=cap)
captions = [f'Predicted {prediction[i]:.2f}, true {rating[i]:g}' for i in shown]
figure = plot_subgraphs(batch.to_data_list(), captions, data.rating_levels)
figure.savefig(args.out)
