"""Ranking models on a graph that is normalised once, and their evaluation."""

import torch
import torch.nn.functional as F
from measure import Numbers
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.metrics import (
    LinkPredMetricCollection,
    LinkPredNDCG,
    LinkPredRecall,
)
from torch_geometric.nn import LightGCN as PyGLightGCN

from .graphs import Edges, SumConv
from .layers import NGCFUpdate


class Ranker(torch.nn.Module):
    """Embeds all nodes, then reads a batch's rows. Parameters have our names.

    Args:
        data: The training graph.
        form: The format that it is kept in, if the model reads it.
    """

    normalization = ('symmetric', False)
    summed_loss = False

    def __init__(
        self, data: HeteroData, form: str | None, channels: int, layers: int
    ) -> None:
        super().__init__()
        self.num_users, self.layers = data['user'].num_nodes, layers
        self.embedding = torch.nn.Embedding(data.num_nodes, channels)
        self.conv = SumConv()
        if form is not None:
            edges = Edges.of(data).normalized(*self.normalization)
            self.graph = edges.to_format(form)

    def adopt(self, ours: Numbers) -> Numbers:
        return ours

    def embed(self, nodes: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, batch: Tensor) -> Tensor:
        nodes = torch.cat([batch[0], batch[1:].flatten() + self.num_users])
        user, pos, neg = self.embed(nodes).chunk(3)
        losses = F.softplus((user * (neg - pos)).sum(dim=1))
        return losses.sum() if self.summed_loss else losses.mean()


class LightGCN(Ranker):
    def embed(self, nodes: Tensor) -> Tensor:
        out = x = self.embedding.weight
        for _ in range(self.layers):
            x = self.conv(x, *self.graph)
            out = out + x
        return out.index_select(0, nodes) / (self.layers + 1)


class LibraryLightGCN(Ranker):
    """PyG's own class, spared its normalisation in each layer."""

    def __init__(
        self, data: HeteroData, form: str, channels: int, layers: int
    ) -> None:
        super().__init__(data, form, channels, layers)
        model = PyGLightGCN(data.num_nodes, channels, layers, normalize=False)
        self.embedding = model.embedding
        self.get_embedding = model.to(
            data['rates'].edge_index.device
        ).get_embedding

    def embed(self, nodes: Tensor) -> Tensor:
        return self.get_embedding(*self.graph).index_select(0, nodes)


class LRGCCF(Ranker):
    normalization = ('symmetric', True)

    def embed(self, nodes: Tensor) -> Tensor:
        hops = [self.embedding.weight]
        for _ in range(self.layers):
            hops.append(self.conv(hops[-1], *self.graph))
        return torch.cat([x.index_select(0, nodes) for x in hops], dim=1)


class NGCF(Ranker):
    normalization = ('left', True)

    def __init__(
        self, data: HeteroData, form: str, channels: int, layers: int
    ) -> None:
        super().__init__(data, form, channels, layers)
        self.convs = torch.nn.ModuleList(
            NGCFUpdate(channels) for _ in range(layers)
        )

    def embed(self, nodes: Tensor) -> Tensor:
        x = self.embedding.weight
        outs = [x.index_select(0, nodes)]
        for update in self.convs:
            x = update(x, self.conv(x, *self.graph))
            x = F.dropout(x, 0.1, self.training)
            outs.append(F.normalize(x.index_select(0, nodes)))
        return torch.cat(outs, dim=1)


class SGNN(Ranker):
    summed_loss = True

    def __init__(
        self, data: HeteroData, factors: Tensor, channels: int, layers: int
    ) -> None:
        super().__init__(data, None, channels, layers)
        self.factors = factors

    def embed(self, nodes: Tensor) -> Tensor:
        out = x = self.embedding.weight
        for layer in range(self.layers):
            x = self.factors @ (self.factors.T @ x)
            out = out.add(x.tanh(), alpha=1 / (layer + 2))
        return out.index_select(0, nodes)


class ChunkedRanking:
    """Full ranking by `matmul` and `topk`, with PyG's metrics."""

    def __init__(self, model: Ranker, data: HeteroData, k: int) -> None:
        self.model, self.k = model, k
        self.held_out = data['rates'].edge_label_index
        seen = data['rates'].edge_index
        self.nodes = torch.arange(data.num_nodes, device=seen.device)
        # On a CPU, a chunk's scores should stay in the cache.
        self.chunk = 4096 if seen.is_cuda else 128
        seen = seen[:, seen[0].argsort()]
        num_chunks = -(-model.num_users // self.chunk)
        sizes = (seen[0] // self.chunk).bincount(minlength=num_chunks)
        seen[0] %= self.chunk
        self.seen = seen.split(sizes.tolist(), dim=1)

    @torch.no_grad()
    def __call__(self) -> Numbers:
        out = self.model.embed(self.nodes)
        user, item = out.tensor_split([self.model.num_users])
        buffer = out.new_empty(self.chunk, len(item))
        best = []
        for part, (row, col) in zip(user.split(self.chunk), self.seen):
            scores = torch.matmul(part, item.T, out=buffer[: len(part)])
            scores[row, col] = -torch.inf
            best.append(scores.topk(self.k))
        scores, items = map(torch.cat, zip(*best))
        metrics = LinkPredMetricCollection(
            {
                f'recall@{self.k}': LinkPredRecall(self.k),
                f'ndcg@{self.k}': LinkPredNDCG(self.k),
            }
        ).to(out.device)
        metrics.update(items, self.held_out)
        values = {name: x.cpu() for name, x in metrics.compute().items()}
        return {'scores': scores, **values}
