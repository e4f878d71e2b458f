from .base import RankingModel, RatingModel
from .bias_baseline import BiasBaseline
from .gcmc import GCMC
from .igmc import IGMC
from .light_gcn import LightGCN
from .lr_gccf import LRGCCF
from .ngcf import NGCF
from .popularity import Popularity
from .sgnn import SGNN

__all__ = [
    'GCMC',
    'IGMC',
    'LRGCCF',
    'NGCF',
    'SGNN',
    'BiasBaseline',
    'LightGCN',
    'Popularity',
    'RankingModel',
    'RatingModel',
]
