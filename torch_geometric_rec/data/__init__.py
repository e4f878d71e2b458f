from .graph import (
    RATED_BY,
    RATES,
    InteractionData,
    as_interaction_graph,
    interaction_graph,
)
from .id_map import IdMap

__all__ = [
    'RATED_BY',
    'RATES',
    'IdMap',
    'InteractionData',
    'as_interaction_graph',
    'interaction_graph',
]
