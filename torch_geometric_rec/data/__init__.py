from .graph import RATED_BY, RATES, interaction_graph

__all__ = ['RATED_BY', 'RATES', 'interaction_graph']
