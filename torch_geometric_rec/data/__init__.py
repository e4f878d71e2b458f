from .graph import (
    RATED_BY,
    RATES,
    InteractionData,
    as_interaction_graph,
    interaction_graph,
)
from .id_map import IdMap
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
