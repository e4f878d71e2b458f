import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import Neighborhood
from torch_geometric_rec.ops import Adjacency

from .embedding import EmbeddingServer

# Logits per pass, which bounds memory.
_BLOCK_SIZE = 2**21


class GCMCServer(EmbeddingServer):
    def fold_in(
        self, history: Neighborhood, side: str, nodes: Tensor | None = None
    ) -> Tensor:
        return self.model.fold_in(self.interactions.core, history, side, nodes)

    def block(self, user: Tensor, item: Tensor) -> Tensor:
        decoder = self.model.decoder
        step = _BLOCK_SIZE // max(1, len(user) * decoder.num_relations)
        outs = [
            self.model.expected_rating(decoder.all_pairs(user, part))
            for part in item.split(max(step, 1))
        ]
        return torch.cat(outs).view(len(item), len(user))

    def predict(self, pairs: Tensor) -> Tensor:
        step = _BLOCK_SIZE // self.model.decoder.num_relations
        user, item = self.tables
        outs = []
        for part in pairs.split(step, dim=1):
            users, row = part[0].unique(return_inverse=True)
            edges = torch.stack([row, part[1]])
            adjacency = Adjacency(edges, (len(users), len(item)))
            logits = self.model.decoder(user[users], item, adjacency)
            outs.append(self.model.expected_rating(logits))
        return torch.cat(outs)
