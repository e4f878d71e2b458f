from .charts import plot_bars, plot_lines
from .embedding_map import plot_embedding_map
from .figure import new_axes
from .subgraphs import plot_subgraphs
from .training import plot_comparison, plot_history

__all__ = [
    'new_axes',
    'plot_bars',
    'plot_comparison',
    'plot_embedding_map',
    'plot_history',
    'plot_lines',
    'plot_subgraphs',
]
