from collections.abc import Iterator

import torch
from torch import Tensor
from torch_geometric.data import Batch

from torch_geometric_rec.data.prepared import Graph, PreparedGraph
from torch_geometric_rec.ops.checks import check_positive
from torch_geometric_rec.ops.index import check_pairs

from .enclosing_subgraph import SubgraphExtractor


class EnclosingSubgraphLoader:
    r"""The subgraph around each user-item pair, as in IGMC, extracted when
    its batch is needed. Batches are ordinary
    :class:`~torch_geometric.data.Batch` objects, which suit any GNN.

    Each subgraph starts with its user and its item, and lacks the edge
    between them. It has

    * :obj:`x`: one-hot labels, :math:`2t` for a user and :math:`2t + 1` for
      an item :math:`t` hops away;
    * :obj:`node_id`: each node's index among the users or among the items;
    * :obj:`edge_index`, in both directions, and :obj:`rating_type`;
    * :obj:`y`: the pair's label, if it has one.

    Args:
        data (HeteroData): The training graph.
        edge_label_index (torch.Tensor, optional): The pairs.
            (default: the training pairs, labelled with their ratings)
        edge_label (torch.Tensor, optional): Their labels.
        batch_size (int, optional): The pairs per batch. (default: :obj:`50`)
        shuffle (bool, optional): Set it for training: the order, the sampled
            nodes and the dropped edges are then drawn anew in each epoch.
            Otherwise they are fixed and no edge is dropped.
            (default: :obj:`False`)
        num_hops (int, optional): The radius. (default: :obj:`1`)
        max_nodes_per_hop (int, optional): The most users, and the most items,
            that a hop may add. (default: no limit)
        sample_ratio (float, optional): The share of each hop's nodes to keep,
            before that limit. (default: :obj:`1.0`)
        edge_dropout (float, optional): The probability of dropping each
            directed edge. (default: :obj:`0.0`)
        force_undirected (bool, optional): Whether to drop both directions of
            an edge together. (default: :obj:`False`)
    """

    def __init__(
        self,
        data: Graph,
        edge_label_index: Tensor | None = None,
        edge_label: Tensor | None = None,
        batch_size: int = 50,
        shuffle: bool = False,
        num_hops: int = 1,
        max_nodes_per_hop: int | None = None,
        sample_ratio: float = 1.0,
        edge_dropout: float = 0.0,
        force_undirected: bool = False,
    ) -> None:
        self._graph = PreparedGraph.of(data)
        if edge_label_index is None:
            edge_label_index = self._graph.edge_index
            edge_label = (
                self._graph.rating if edge_label is None else edge_label
            )
        check_pairs(edge_label_index, "'edge_label_index'")
        if edge_label is not None and len(edge_label) != edge_label_index.size(
            1
        ):
            raise ValueError("'edge_label' must have one value per pair")
        self.edge_label_index = edge_label_index
        self.edge_label = edge_label
        self.batch_size = check_positive(batch_size, 'batch_size')
        self.shuffle = shuffle
        self._extract = SubgraphExtractor(
            num_hops,
            max_nodes_per_hop,
            sample_ratio,
            edge_dropout,
            force_undirected,
        )

    def __len__(self) -> int:
        return -(-self.edge_label_index.size(1) // self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        count = self.edge_label_index.size(1)
        order = torch.randperm(count) if self.shuffle else torch.arange(count)
        for start in range(0, count, self.batch_size):
            yield self._batch(order[start : start + self.batch_size])

    def _batch(self, part: Tensor) -> Batch:
        pairs = self.edge_label_index[:, part]
        out = self._extract(self._graph, pairs, self.shuffle)
        node, num_users = out.node.long(), self._graph.num_users
        ptr, edge_ptr = out.ptr.cpu(), out.edge_ptr.cpu()
        attrs = {
            'x': (out.x, ptr),
            'node_id': (node - num_users * (node >= num_users), ptr),
            'edge_index': (out.edge_index.long(), edge_ptr),
        }
        if self._graph.rating_type is not None:
            attrs['rating_type'] = (out.rating_type.long(), edge_ptr)
        if self.edge_label is not None:
            attrs['y'] = (self.edge_label[part], torch.arange(len(part) + 1))

        batch = Batch(**{key: value for key, (value, _) in attrs.items()})
        batch.batch = torch.repeat_interleave(out.ptr.diff())
        batch.ptr = out.ptr
        # What `Batch.from_data_list` records for `to_data_list`.
        batch._num_graphs = len(part)
        batch._slice_dict = {key: slices for key, (_, slices) in attrs.items()}
        batch._inc_dict = {k: ptr[:-1] * (k == 'edge_index') for k in attrs}
        return batch
