from .enclosing_subgraph_loader import EnclosingSubgraphLoader
from .negative_sampler import NegativeSampler
from .rating_loader import RatingBatch, RatingLoader
from .sampled_graph import SampledGraph
from .triple_loader import TripleLoader

__all__ = [
    'EnclosingSubgraphLoader',
    'NegativeSampler',
    'RatingBatch',
    'RatingLoader',
    'SampledGraph',
    'TripleLoader',
]
