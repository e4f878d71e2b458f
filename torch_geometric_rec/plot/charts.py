from collections.abc import Mapping
from typing import Any

from .figure import new_axes

Series = Mapping[str, Mapping[Any, float]]


def plot_lines(series: Series, ax: Any = None, **labels: Any) -> Any:
    r"""Draws a line per entry of :obj:`series`, and returns the figure.

    Args:
        series (dict): For each name, a mapping from x to y.
        ax (matplotlib.axes.Axes, optional): Where to draw.
        **labels (optional): Properties of the axes, such as :obj:`title`,
            :obj:`xlabel` or :obj:`xscale`.
    """
    ax = new_axes()[0, 0] if ax is None else ax
    for name, points in series.items():
        ax.plot(list(points), list(points.values()), marker='o', label=name)
    ax.set(**labels)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax.figure


def plot_bars(series: Series, ax: Any = None, **labels: Any) -> Any:
    r"""As :func:`plot_lines`, with a group of labelled bars for each x."""
    ax = new_axes()[0, 0] if ax is None else ax
    groups = list(dict.fromkeys(x for bars in series.values() for x in bars))
    width = 0.8 / len(series)
    for position, (name, bars) in enumerate(series.items()):
        offset = (position + 0.5) * width - 0.4
        places = [groups.index(x) + offset for x in bars]
        drawn = ax.bar(places, list(bars.values()), width, label=name)
        ax.bar_label(drawn, fmt='%#.3g', fontsize='small')
    ax.set_xticks(range(len(groups)), [str(group) for group in groups])
    ax.margins(y=0.25)
    ax.set(**labels)
    if len(series) > 1:
        ax.legend(loc='upper center', ncols=len(series))
    return ax.figure
