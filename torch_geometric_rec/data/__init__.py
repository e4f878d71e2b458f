from .graph import (
    RATED_BY,
    RATES,
    InteractionData,
    as_interaction_graph,
    interaction_graph,
)
from .id_map import IdMap
from .read import read_interactions
from .prepared import PreparedGraph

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
