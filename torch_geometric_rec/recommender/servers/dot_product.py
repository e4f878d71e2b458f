"""Serves the models whose score is a dot product."""

from functools import cached_property

import torch
from torch import Tensor

from torch_geometric_rec.data.prepared import SIDES, Neighborhood
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.ops import pair_dot, spmm
from torch_geometric_rec.ops.dense import dot_scores
from torch_geometric_rec.ops.memo import Memo
from torch_geometric_rec.ops.rows import unit_rows

from .base import Server
from .embedding import EmbeddingServer

# Ridge penalties, as shares of the mean eigenvalue.
_PENALTY, _ROW_PENALTY = 1.0, 0.01
_MAX_SAMPLES = 8192


def _ridge_inverse(x: Tensor, penalty: float) -> Tensor:
    gram = (x.T @ x).double()
    gram.diagonal().add_(penalty * gram.diagonal().mean() + 1e-12)
    return gram.inverse()


class DotProductServer(EmbeddingServer):
    def block(self, user: Tensor, item: Tensor) -> Tensor:
        return dot_scores(user, item)

    def predict(self, pairs: Tensor) -> Tensor:
        return pair_dot(*self.embeddings(), pairs)

    def embeddings(self) -> tuple[Tensor, Tensor]:
        return self.tables[0], self.tables[1]


class LayeredServer(DotProductServer):
    """Folds a node in by the model's own propagation. A new one has no row in
    the table, so that is first estimated from what reaches it.
    """

    @cached_property
    def _layers(self) -> list[Tensor]:
        with torch.no_grad():
            return self.model.layer_outputs(self.interactions.core)

    def fold_in(
        self, history: Neighborhood, side: str, nodes: Tensor | None = None
    ) -> Tensor:
        if nodes is None:
            received = self.model.fold_in(self._layers, history)
            start = received @ self._regression(side)
        else:
            start = self._layers[0][nodes]
        out = self.model.fold_in(self._layers, history, start)
        if side == 'user':
            return out
        return self.model.scale_items(out, history.adjacency.degree()[1])

    @torch.no_grad()
    def _regression(self, side: str) -> Tensor:
        """From what reaches a trained node to its row of the table."""

        def solve() -> Tensor:
            trained, position = self.interactions.trained, SIDES.index(side)
            nodes = trained.edge_index[position].unique()
            nodes = nodes[:: -(-len(nodes) // _MAX_SAMPLES)].contiguous()
            history = self.history_of(side, nodes, is_new=False)
            x = self.model.fold_in(self._layers, history)
            rows = self._layers[0][nodes + position * trained.num_users]
            inverse = _ridge_inverse(x, _ROW_PENALTY)
            return (inverse @ (x.T @ rows).double()).to(x)

        return self._regressions(side, solve)

    @cached_property
    def _regressions(self) -> Memo:
        return Memo()


class FittedServer(DotProductServer):
    """Folds a node in by fitting its vector with all else frozen: by ridge
    regression of its row of ones and zeros, at the usual length.
    """

    explain = Server.explain

    @cached_property
    def _regressions(self) -> list[tuple[Tensor, Tensor]]:
        out = []
        for own, other in (self.known, self.known[::-1]):
            inverse = _ridge_inverse(other, _PENALTY).to(own)
            out.append((inverse, own.norm(dim=1).median()))
        return out

    def fold_in(
        self, history: Neighborhood, side: str, nodes: Tensor | None = None
    ) -> Tensor:
        inverse, length = self._regressions[SIDES.index(side)]
        user, item = self.known
        assert history.node_id is not None
        if side == 'user':
            sources = item[history.node_id - len(user)]
        else:
            sources = user[history.node_id]
        return unit_rows(spmm(history.adjacency, sources) @ inverse) * length


class TableServer(FittedServer):
    """For MF and SGNN. They read no edges, so a user who has gained items is
    fitted anew.
    """

    def trained_tables(self) -> tuple[Tensor, Tensor]:
        return self.model.get_embedding(self.interactions.trained)

    def served_tables(self) -> tuple[Tensor, ...]:
        user, item = super().served_tables()
        trained, core = self.interactions.trained, self.interactions.core
        if core is trained:
            return user, item
        keys = (pair_key(g.edge_index, g.num_items) for g in (core, trained))
        changed = core.edge_index[0, ~torch.isin(*keys)].unique()
        if len(changed) > 0:
            rows = self.fold_in(self.history_of('user', changed), 'user')
            user = user.index_copy(0, changed, rows)
        return user, item
