from .base import Ranker, RankingModel, RatingModel
from .bias_baseline import BiasBaseline
from .blend import RankingBlend, RatingBlend
from .gcmc import GCMC
from .graph_filter import GraphFilter
from .igmc import IGMC
from .layered import LayeredModel
from .light_gcn import LightGCN
from .lr_gccf import LRGCCF
from .ngcf import NGCF
from .popularity import Popularity
from .sgnn import SGNN
from .spectral_embedding import SpectralEmbedding

__all__ = [
    'GCMC',
    'IGMC',
    'LRGCCF',
    'NGCF',
    'SGNN',
    'BiasBaseline',
    'GraphFilter',
    'LayeredModel',
    'LightGCN',
    'Popularity',
    'Ranker',
    'RankingBlend',
    'RankingModel',
    'RatingBlend',
    'RatingModel',
    'SpectralEmbedding',
]
