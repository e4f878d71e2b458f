import torch
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.nn.inits import glorot

from torch_geometric_rec.ops import Adjacency, pair_dot
from torch_geometric_rec.ops.checks import check_positive
from torch_geometric_rec.ops.dense import matmul


class BilinearDecoder(torch.nn.Module):
    r"""GC-MC's decoder, which gives each pair a logit per rating level,

    .. math::
        \mathbf{z}_u \mathbf{Q}_r \mathbf{z}_v^{\top}, \qquad
        \mathbf{Q}_r = \sum_s a_{sr} \mathbf{P}_s.

    Args:
        channels (int): Size of each embedding.
        num_relations (int): The number of rating levels.
        num_bases (int, optional): The number of bases :math:`\mathbf{P}_s`.
            (default: :obj:`2`)

    Shapes:
        - **input:** user embeddings :math:`(M, F)`, item embeddings
          :math:`(N, F)`, pairs :math:`(2, P)`
        - **output:** logits :math:`(P, R)`
    """

    def __init__(
        self, channels: int, num_relations: int, num_bases: int = 2
    ) -> None:
        super().__init__()
        self.channels = channels
        self.num_relations = num_relations
        self.num_bases = check_positive(num_bases, 'num_bases')
        self.bases = Parameter(torch.empty(num_bases, channels, channels))
        self.comp = Parameter(torch.empty(num_bases, num_relations))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for basis in self.bases.detach():
            torch.nn.init.orthogonal_(basis, gain=1.1)
        glorot(self.comp)

    def forward(
        self, z_user: Tensor, z_item: Tensor, pairs: Tensor | Adjacency
    ) -> Tensor:
        pairs = Adjacency.of(pairs, (z_user.size(0), z_item.size(0)))
        forms = [pair_dot(z_user @ base, z_item, pairs) for base in self.bases]
        return self._mix(forms)

    def all_pairs(self, z_user: Tensor, z_item: Tensor) -> Tensor:
        r"""The logits of every pair, with all users of one item together."""
        return self._mix(
            [matmul(z_item, (z_user @ base).T).flatten() for base in self.bases]
        )

    def _mix(self, forms: list[Tensor]) -> Tensor:
        # Stored by level: a softmax across long rows vectorises, along short
        # ones it does not.
        return (self.comp.T @ torch.stack(forms)).T

    def __repr__(self) -> str:
        return (
            f'BilinearDecoder({self.channels}, '
            f'num_relations={self.num_relations}, num_bases={self.num_bases})'
        )
