from collections.abc import Sequence
from typing import Any

import torch

from torch_geometric_rec.data.prepared import Graph
from torch_geometric_rec.nn import RankingModel
from torch_geometric_rec.nn.models.base import evaluating
from torch_geometric_rec.ops.rows import unit_rows

from .figure import new_axes


@torch.no_grad()
def plot_embedding_map(
    model: RankingModel,
    data: Graph,
    users: Sequence[int],
    ax: Any = None,
    **labels: Any,
) -> Any:
    r"""Draws :obj:`users` as stars and their items as dots of the same colour,
    on the two principal axes of their unit-length embeddings. Takes :obj:`ax`
    and :obj:`labels` as :func:`plot_lines` does, and returns the figure.
    """
    graph = model.prepare(data)
    with evaluating(model):
        user_emb, item_emb = model.get_embedding(graph)
    owner, item = graph.edge_index
    groups = [
        torch.cat([user_emb[user][None], item_emb[item[owner == user]]])
        for user in users
    ]
    points = unit_rows(torch.cat(groups).float().cpu())
    points = points - points.mean(dim=0)
    points = points @ torch.linalg.svd(points, full_matrices=False).Vh[:2].T

    ax = new_axes()[0, 0] if ax is None else ax
    for n, group in enumerate(points.split([len(group) for group in groups])):
        ax.scatter(*group[1:].T, s=14, color=f'C{n}', alpha=0.6)
        ax.scatter(
            *group[0],
            s=220,
            color=f'C{n}',
            marker='*',
            edgecolor='black',
            zorder=3,
            label=f'User {users[n]}',
        )
    ax.set(xticks=[], yticks=[], **labels)
    ax.legend(fontsize='small', markerscale=0.6)
    return ax.figure
