from typing import Any

from .charts import plot_bars, plot_lines
from .figure import new_axes


def plot_history(history: Any) -> Any:
    r"""Draws the loss and each validation metric of a
    :class:`~torch_geometric_rec.training.History` by epoch, with a line at the
    chosen one, and returns the figure.
    """
    records = history.records
    if not records:
        raise ValueError('The history is empty: this model trains no epochs')
    names = dict.fromkeys(key for record in records for key in record)
    shown = [name for name in names if name not in ('epoch', 'seconds')]
    axes = new_axes(1, len(shown))[0]
    for name, ax in zip(shown, axes):
        points = {r['epoch']: r[name] for r in records if name in r}
        ax.axvline(history.best_epoch, c='grey', ls='--', label='chosen')
        plot_lines({name: points}, ax, xlabel='epoch', ylabel=name)
    return axes[0].figure


def plot_comparison(table: Any) -> Any:
    r"""Draws the table of :func:`~torch_geometric_rec.compare` as a bar chart
    per metric, and returns the figure.
    """
    axes = new_axes(1, len(table.columns))[0]
    for name, ax in zip(table.columns, axes):
        plot_bars({name: table[name].dropna().to_dict()}, ax, title=name)
        ax.tick_params('x', labelrotation=30)
    return axes[0].figure
