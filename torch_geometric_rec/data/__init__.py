from .convert import as_interaction_graph
from .graph import RATED_BY, RATES, interaction_graph
from .id_map import IdMap
from .interaction_data import InteractionData
from .prepared import PreparedGraph
from .read import read_interactions

__all__ = [
    'RATED_BY',
    'RATES',
    'IdMap',
    'InteractionData',
    'PreparedGraph',
    'as_interaction_graph',
    'interaction_graph',
    'read_interactions',
]
