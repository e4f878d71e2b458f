from .conv import GCMCConv, IGMCConv, LRGCCFConv, NGCFConv, SGNNConv
from .decoder import BilinearDecoder
from .loss import bpr_loss, sampled_softmax_loss
from .models import (
    GCMC,
    IGMC,
    LRGCCF,
    NGCF,
    SGNN,
    BiasBaseline,
    GraphFilter,
    LayeredModel,
    LightGCN,
    Popularity,
    Ranker,
    RankingModel,
    RatingModel,
    SpectralEmbedding,
)

__all__ = [
    'GCMC',
    'IGMC',
    'LRGCCF',
    'NGCF',
    'SGNN',
    'BiasBaseline',
    'BilinearDecoder',
    'GCMCConv',
    'GraphFilter',
    'IGMCConv',
    'LRGCCFConv',
    'LayeredModel',
    'LightGCN',
    'NGCFConv',
    'Popularity',
    'Ranker',
    'RankingModel',
    'RatingModel',
    'SGNNConv',
    'SpectralEmbedding',
    'bpr_loss',
    'sampled_softmax_loss',
]
