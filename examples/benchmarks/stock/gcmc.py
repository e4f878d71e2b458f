"""GC-MC with a `MessagePassing` call per rating."""

from typing import Any

import torch
import torch.nn.functional as F
from measure import Numbers
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.data import HeteroData

from .graphs import Edges, SumConv
from .layers import adopt_per_rating, rating_weights

HIDDEN, CHANNELS, BASES, DROPOUT = 500, 75, 2, 0.7


class GCMC(torch.nn.Module):
    """With ``dense``, the decoder scores all pairs and reads the rated ones,
    which beats a row per pair on a graph as small as ML-100K.
    """

    def __init__(self, data: HeteroData, form: str, dense: bool) -> None:
        super().__init__()
        self.num_users, self.dense = data['user'].num_nodes, dense
        self.pairs = data['rates'].edge_index
        self.cells = self.pairs[0] * data['item'].num_nodes + self.pairs[1]
        self.target = data['rates'].rating_type
        levels, typed = len(data.rating_levels), Edges.of(data)
        weighted = typed.normalized('left')
        self.graphs = [
            weighted.select(typed.value == level).to_format(form)
            for level in range(levels)
        ]
        self.conv = SumConv()
        self.weights = rating_weights(data.num_nodes, HIDDEN // levels, levels)
        self.dense_weight = Parameter(torch.empty(CHANNELS, HIDDEN))
        self.bases = Parameter(torch.empty(BASES, CHANNELS, CHANNELS))
        self.comp = Parameter(torch.empty(BASES, levels))

    def adopt(self, ours: Numbers) -> Numbers:
        table = {'weight': ours['conv.weight']}
        return {
            **adopt_per_rating(table, len(self.weights)),
            'dense_weight': ours['lins.0.weight'],
            'bases': ours['decoder.bases'],
            'comp': ours['decoder.comp'],
        }

    def loss(self, _: Any) -> Tensor:
        ones = self.comp.new_ones(len(self.weights[0]), 1)
        sends = F.dropout(ones, DROPOUT, self.training)
        parts = [
            self.conv(weight * sends, *graph)
            for weight, graph in zip(self.weights, self.graphs)
        ]
        h = F.dropout(torch.cat(parts, dim=1).relu_(), DROPOUT, self.training)
        z = F.linear(h, self.dense_weight)
        user, item = z.split([self.num_users, len(z) - self.num_users])
        logits = self.comp.T @ self.forms(user @ self.bases, item)
        # Levels first: a softmax along five neighbouring values is slow.
        return F.cross_entropy(logits.unsqueeze(0), self.target.unsqueeze(0))

    def forms(self, user: Tensor, item: Tensor) -> Tensor:
        if self.dense:
            return (user @ item.T).flatten(1).index_select(1, self.cells)
        row, col = self.pairs
        item = item.index_select(0, col)
        return torch.stack(
            [(part.index_select(0, row) * item).sum(dim=1) for part in user]
        )
