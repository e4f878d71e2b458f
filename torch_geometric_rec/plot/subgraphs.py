from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from .figure import new_axes


def plot_subgraphs(
    graphs: Sequence[Data],
    captions: Sequence[str],
    rating_levels: Tensor,
    cols: int = 5,
) -> Any:
    r"""Draws enclosing subgraphs in a grid, and returns the figure. Users are
    on the left and the target pair at the bottom; nodes are coloured by label
    and edges by rating.

    Args:
        graphs (list): Subgraphs from an
            :class:`~torch_geometric_rec.loader.EnclosingSubgraphLoader`.
        captions (list): A title for each.
        rating_levels (torch.Tensor): Those of the whole graph.
        cols (int, optional): The panels per row. (default: :obj:`5`)
    """
    axes = new_axes(-(-len(graphs) // cols), cols, size=(2.4, 3.2))
    from matplotlib.collections import LineCollection

    levels = rating_levels.cpu()
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, graph, caption in zip(axes.flat, graphs, captions):
        graph = graph.cpu()
        label = graph.x.argmax(dim=1)
        place = torch.stack([label % 2, label], dim=1).float()
        for side in (label % 2 == 0, label % 2 == 1):
            place[side, 1] = torch.linspace(0, 1, int(side.sum()))
        once = label[graph.edge_index[0]] % 2 == 0
        edges = graph.edge_index[:, once]
        of_target = (edges < 2).any(dim=0)
        lines = LineCollection(
            list(place[edges.T].numpy()),
            array=levels[graph.rating_type[once]].numpy(),
            cmap='coolwarm',
            clim=(float(levels[0]), float(levels[-1])),
            linewidths=torch.where(of_target, 1.0, 0.3).numpy(),
        )
        ax.add_collection(lines)
        colors = [f'C{value}' for value in label.tolist()]
        sizes = torch.where(label < 2, 90, 12).numpy()
        ax.scatter(*place.T, c=colors, s=sizes, zorder=3)
        ax.set_title(caption, fontsize='medium')
    figure = axes[0, 0].figure
    figure.colorbar(lines, ax=axes, label='Rating', shrink=0.6)
    return figure
