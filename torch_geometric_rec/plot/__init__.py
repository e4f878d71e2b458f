from .charts import plot_bars, plot_lines
from .embedding_map import plot_embedding_map
from .figure import new_axes
from .subgraphs import plot_subgraphs

__all__ = [
    'new_axes',
    'plot_bars',
    'plot_embedding_map',
    'plot_lines',
    'plot_subgraphs',
]
