"""How each kind of model answers a recommender's calls, in node indices."""

from torch_geometric_rec.nn import (
    GCMC,
    SGNN,
    GraphFilter,
    LayeredModel,
    Popularity,
    RankingModel,
    RatingModel,
)
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.recommender.interactions import Interactions

from .base import PopularityServer, Query, RankerServer, Server
from .dot_product import FittedServer, LayeredServer, TableServer
from .gcmc import GCMCServer
from .graph_filter import FilterServer
from .reranking import RerankingServer


def server_for(model: GraphModel, interactions: Interactions) -> Server:
    has_layers = isinstance(model, LayeredModel) and model.num_layers > 0
    kinds: list[tuple[type | tuple[type, ...], type[Server]]] = [
        (Popularity, PopularityServer),
        (GraphFilter, FilterServer),
        (GCMC, GCMCServer),
        (RatingModel, RerankingServer),
        (LayeredModel, LayeredServer if has_layers else TableServer),
        (SGNN, TableServer),
        (RankingModel, FittedServer),
        (GraphModel, RankerServer),
    ]
    cls = next(server for kind, server in kinds if isinstance(model, kind))
    return cls(model, interactions)


__all__ = ['PopularityServer', 'Query', 'Server', 'server_for']
