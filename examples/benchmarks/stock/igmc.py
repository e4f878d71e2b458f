"""IGMC with SciPy slicing and `RGCNConv`."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from measure import Numbers
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.nn import RGCNConv
from torch_geometric.utils import dropout_edge

from .layers import adopt_rgcn, prefixed, under

LABELS, CHANNELS, LAYERS, BASES = 4, 32, 4, 4
MAX_NODES, EDGE_DROPOUT, ARR = 200, 0.2, 0.001


class Subgraphs:
    """One-hop enclosing subgraphs, joined without a `Data` object each."""

    def __init__(self, data: HeteroData) -> None:
        store = data['rates']
        # Types count from one here, because SciPy may drop zeros.
        self.by_user = csr_array(
            (
                store.rating_type.cpu().numpy().astype(np.int8) + 1,
                store.edge_index.int().cpu().numpy(),
            ),
            (data['user'].num_nodes, data['item'].num_nodes),
        )
        self.by_item = self.by_user.T.tocsr()
        self.random = np.random.default_rng(0)

    def side(self, target: int, other: int, matrix: csr_array) -> np.ndarray:
        nodes = matrix.indices[matrix.indptr[other] : matrix.indptr[other + 1]]
        nodes = nodes[nodes != target]
        if len(nodes) > MAX_NODES:
            nodes = self.random.choice(nodes, MAX_NODES, replace=False)
        return np.concatenate([[target], nodes])

    def __call__(self, pairs: Tensor) -> list[Tensor]:
        """Labels, user-item edges, their types, and each graph's targets."""
        labels, edges, types, targets, start = [], [], [], [], 0
        for user, item in pairs.T.tolist():
            users = self.side(user, item, self.by_item)
            items = self.side(item, user, self.by_user)
            block = self.by_user[users][:, items].tocoo()
            keep = (block.row > 0) | (block.col > 0)
            middle = start + len(users)
            edges.append([block.row[keep] + start, block.col[keep] + middle])
            types.append(block.data[keep] - 1)
            counts = [1, len(users) - 1, 1, len(items) - 1]
            labels.append(np.repeat([0, 2, 1, 3], counts))
            targets.append([start, middle])
            start = middle + len(items)
        return [
            torch.from_numpy(np.hstack(part)).to(pairs.device, torch.long)
            for part in (labels, edges, types, targets)
        ]


class IGMC(torch.nn.Module):
    def __init__(self, data: HeteroData) -> None:
        super().__init__()
        self.extract = Subgraphs(data)
        levels = len(data.rating_levels)
        self.convs = torch.nn.ModuleList(
            RGCNConv(width, CHANNELS, levels, BASES, aggr='add')
            for width in [LABELS] + [CHANNELS] * (LAYERS - 1)
        )
        self.head = torch.nn.Sequential(
            torch.nn.Linear(2 * LAYERS * CHANNELS, 128),
            torch.nn.ReLU(),
            torch.nn.Dropout(0.5),
            torch.nn.Linear(128, 1),
        )

    def adopt(self, ours: Numbers) -> Numbers:
        out = under('net.', ours)
        for prefix in (f'convs.{layer}.' for layer in range(LAYERS)):
            out.update(prefixed(prefix, adopt_rgcn(under(prefix, out))))
        return out

    def loss(self, batch: Any) -> Tensor:
        label, edges, types, targets = self.extract(batch.pairs)
        edges, kept = dropout_edge(
            torch.cat([edges, edges.flip(0)], dim=1),
            EDGE_DROPOUT,
            training=self.training,
        )
        types = types.repeat(2)[kept]
        x, outs, penalty = F.one_hot(label, LABELS).float(), [], 0
        for conv in self.convs:
            x = conv(x, edges, types).tanh()
            outs.append(x.index_select(0, targets))
            weights = conv.comp @ conv.weight.flatten(1)
            penalty = penalty + weights.diff(dim=0).square().sum()
        pair = torch.cat(outs, dim=1).view(len(batch.rating), -1)
        error = F.mse_loss(self.head(pair).view(-1), batch.rating)
        return error + ARR * penalty
