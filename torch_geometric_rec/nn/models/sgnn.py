import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Parameter

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn.conv import SGNNConv
from torch_geometric_rec.ops.checks import check_choice, check_count
from torch_geometric_rec.ops.rows import take_rows, tanh

from .base import RankingModel
from .spectrum import singular_vectors

INITIAL_MEAN_AND_STD = (0.01, 0.02)


def spectral_features(graph: PreparedGraph, k: int) -> Tensor:
    """Eigenvectors of the normalised Laplacian for its ``k`` smallest
    eigenvalues, from the singular vectors of the normalised ratings.
    """
    return torch.cat(singular_vectors(graph, k)) / math.sqrt(2)


class SGNN(RankingModel):
    r"""The model from `"Self-Propagation Graph Neural Network for
    Recommendation" <https://doi.org/10.1109/TKDE.2021.3076772>`_.

    .. math::
        \mathbf{E}^* = \sum_{l=0}^L \frac{\mathbf{E}^l}{l + 1}, \qquad
        \mathbf{E}^l = \tanh(n \mathbf{F} \mathbf{F}^{\top} \mathbf{E}^{l-1})

    Args:
        num_users (int): The number of users.
        num_items (int): The number of items.
        embedding_dim (int, optional): Size of each embedding.
            (default: :obj:`128`)
        num_layers (int, optional): The number of layers. (default: :obj:`2`)
        variant (str, optional): Where :math:`\mathbf{F}` comes from.
            :obj:`"sf"`: spectral features of the graph, with :math:`n = 1`.
            :obj:`"rm"`: a second learned table. :obj:`"pe"`: the sum of the
            layers so far. The last two learn :math:`n`. (default: :obj:`"sf"`)
        factor_dim (int, optional): The width of :math:`\mathbf{F}` for
            :obj:`"sf"` and :obj:`"rm"`. (default: :obj:`128`)
        recursion (str, optional): :obj:`"paper"` is the formula above. With
            :obj:`"code"`, a layer receives the last one's output before
            :math:`n` and :math:`\tanh`. (default: :obj:`"code"` for
            :obj:`"sf"`, otherwise :obj:`"paper"`)
        normalize_factors (bool, optional): Whether spectral features are
            scaled to unit rows. (default: :obj:`False`)
        popularity_power (float, optional): See :class:`RankingModel`.
    """

    max_selected_share = 0.75  # There are no edges to sort again.

    def __init__(
        self,
        num_users: int,
        num_items: int,
        embedding_dim: int = 128,
        num_layers: int = 2,
        variant: str = 'sf',
        factor_dim: int = 128,
        recursion: str | None = None,
        normalize_factors: bool = False,
        popularity_power: float | None = None,
    ) -> None:
        super().__init__(num_users, num_items, popularity_power)
        self.num_layers = check_count(num_layers, 'num_layers')
        self.variant = check_choice(variant, ('sf', 'rm', 'pe'), 'variant')
        self.recursion = check_choice(
            recursion or ('code' if variant == 'sf' else 'paper'),
            ('code', 'paper'),
            'recursion',
        )
        self.factor_dim = factor_dim
        self.normalize_factors = normalize_factors
        num_nodes = num_users + num_items
        self.embedding = torch.nn.Embedding(num_nodes, embedding_dim)
        self.factors = (
            torch.nn.Embedding(num_nodes, factor_dim)
            if variant == 'rm'
            else None
        )
        self.scale = None if variant == 'sf' else Parameter(torch.empty(()))
        self.conv = SGNNConv()
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for table in (self.embedding, self.factors):
            if table is not None:
                torch.nn.init.normal_(table.weight, *INITIAL_MEAN_AND_STD)
        if self.scale is not None:
            num_nodes = self.num_users + self.num_items
            torch.nn.init.constant_(self.scale, 1 / num_nodes)

    def embed(
        self, graph: PreparedGraph, nodes: Tensor | None = None
    ) -> Tensor:
        total = x = self.embedding.weight
        factors = self._fixed_factors(graph)
        weights = [1 / (layer + 2) for layer in range(self.num_layers)]
        projects = self.variant == 'sf' and not self.normalize_factors
        if projects and self.recursion == 'code' and weights:
            weights = [sum(weights)]  # Every layer repeats the first.
        for layer, weight in enumerate(weights, start=1):
            rows = nodes if layer == len(weights) else None
            x = self.conv(
                x, total if factors is None else factors, targets=rows
            )
            out = tanh(x if self.scale is None else self.scale * x)
            total = take_rows(total, rows).add(out, alpha=weight)
            x = out if self.recursion == 'paper' else x
        return total if weights else take_rows(total, nodes)

    def _fixed_factors(self, graph: PreparedGraph) -> Tensor | None:
        if self.variant != 'sf':
            return None if self.factors is None else self.factors.weight
        factors = graph.memo(
            ('spectral_features', self.factor_dim),
            lambda: spectral_features(graph, self.factor_dim),
        ).to(self.embedding.weight.dtype)
        return F.normalize(factors) if self.normalize_factors else factors
