import torch
from torch import Tensor

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.ops.rows import take_rows, unit_rows

from .base import RankingModel
from .spectrum import singular_vectors

# A start need not be exact.
_TOLERANCE = 0.1
# Nodes that the vectors miss, or cannot tell apart, must still differ.
_NOISE = 0.1


class SpectralEmbedding(RankingModel):
    r"""Embeds each node by the direction of its row of the graph's top singular
    vectors. It needs no training, and is a warm start for other models.

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int, optional): The number of vectors.
            (default: :obj:`64`)
        scale (float, optional): The root mean square of the entries.
            (default: :obj:`0.1`)
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 64,
        scale: float = 0.1,
    ) -> None:
        super().__init__(num_users, num_items)
        self.embedding_dim, self.scale = embedding_dim, scale

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        width = self.embedding_dim

        def build() -> Tensor:
            x = unit_rows(torch.cat(singular_vectors(graph, width, _TOLERANCE)))
            generator = torch.Generator().manual_seed(0)
            noise = torch.randn(x.shape, generator=generator).to(x)
            return x.mul_(width**0.5).add_(noise, alpha=_NOISE)

        table = graph.memo(('spectral_embedding', width), build)
        return take_rows(table, nodes) * self.scale
