from .bin_ratings import BinRatings
from .cold_start import ColdStart
from .interaction_split import InteractionSplit
from .k_core import KCore
from .sparsify import Sparsify
from .to_implicit import ToImplicit

__all__ = [
    'BinRatings',
    'ColdStart',
    'InteractionSplit',
    'KCore',
    'Sparsify',
    'ToImplicit',
]
