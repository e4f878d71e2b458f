"""Predicts ratings with a heterogeneous model of your own, which mixes
GCMCConv with PyG's SAGEConv and side features, in a hand-written loop.

The dataset needs ratings and features, as synthetic, ml-100k and ml-1m have.
"""

import torch
import torch.nn.functional as F
from common import load, make_parser, report
from torch_geometric.nn import HeteroConv, HeteroDictLinear, SAGEConv

from torch_geometric_rec.data import RATED_BY, RATES
from torch_geometric_rec.nn import GCMCConv
from torch_geometric_rec.ops import pair_dot

parser = make_parser(__doc__, 'synthetic')
parser.set_defaults(epochs=200)
args = parser.parse_args()
data = load(args)
edges = data[RATES]
if 'rating' not in edges or not all('x' in s for s in data.node_stores):
    parser.error(f'{args.dataset} lacks ratings or side features')


class Model(torch.nn.Module):
    def __init__(self, num_levels, mean_rating, channels=32):
        super().__init__()
        self.mean_rating = mean_rating
        self.lin = HeteroDictLinear(
            {side: x.size(1) for side, x in data.x_dict.items()}, channels
        )
        self.rated = HeteroConv(
            {
                key: GCMCConv(channels, channels, num_levels, accum='sum')
                for key in (RATES, RATED_BY)
            }
        )
        self.sage = HeteroConv(
            {key: SAGEConv(channels, channels) for key in (RATES, RATED_BY)}
        )

    def forward(self, x, edge_index, rating_type, pairs):
        edge_index = {RATES: edge_index, RATED_BY: edge_index.flip(0)}
        edge_type = {RATES: rating_type, RATED_BY: rating_type}
        x = self.lin(x)
        h = self.rated(x, edge_index, edge_type)
        z = self.sage({key: (x[key] + h[key]).relu() for key in x}, edge_index)
        return self.mean_rating + pair_dot(z['user'], z['item'], pairs)


model = Model(len(data.rating_levels), edges.rating.mean()).to(args.device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.005)


def train():
    # The ratings to predict leave the graph, or the model could read them.
    hidden = torch.rand_like(edges.rating) < 0.2
    graph = edges.edge_index[:, ~hidden], edges.rating_type[~hidden]
    out = model(data.x_dict, *graph, edges.edge_index[:, hidden])
    loss = F.mse_loss(out, edges.rating[hidden])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


@torch.no_grad()
def test():
    graph = edges.edge_index, edges.rating_type
    out = model(data.x_dict, *graph, edges.edge_label_index)
    return {'rmse': F.mse_loss(out, edges.edge_label).sqrt().item()}


for epoch in range(1, args.epochs + 1):
    print(f'Epoch {epoch}, loss: {train():.4f}')
report('Test', test())
