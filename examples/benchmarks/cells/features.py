"""Features other than layers. To add one, decorate a function that does its
set-up and returns the step to time.
"""

import collections
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from measure import Step, forever
from torch_geometric.data import HeteroData

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.loader import (
    EnclosingSubgraphLoader,
    NegativeSampler,
    TripleLoader,
)
from torch_geometric_rec.nn.models.sgnn import spectral_features
from torch_geometric_rec.transforms import InteractionSplit

SetUp = Callable[[HeteroData], Step]


class Feature(NamedTuple):
    """A ``slow`` one runs on the largest graph only if all cells are wanted."""

    set_up: SetUp
    step: str
    slow: bool


FEATURES: dict[str, Feature] = {}


def feature(step: str, slow: bool = False) -> Callable[[SetUp], SetUp]:
    def register(set_up: SetUp) -> SetUp:
        name = set_up.__name__.replace('_', '-')
        FEATURES[name] = Feature(set_up, step, slow)
        return set_up

    return register


@feature('an epoch in batches of 2,048')
def triple_loader(data: HeteroData) -> Step:
    return partial(collections.deque, TripleLoader(data, 2048), maxlen=0)


@feature('building it')
def sampler_set_up(data: HeteroData) -> Step:
    return partial(NegativeSampler, data)


@feature('a negative per pair')
def negative_sampler(data: HeteroData) -> Step:
    return partial(NegativeSampler(data), data['rates'].edge_index[0])


@feature('a batch of 50, cap 200')
def subgraph_loader(data: HeteroData) -> Step:
    loader = EnclosingSubgraphLoader(data, shuffle=True, max_nodes_per_hop=200)
    batches = forever(loader)
    next(batches)  # The first one sorts the graph.
    return partial(next, batches)


@feature('random')
def split(data: HeteroData) -> Step:
    return partial(InteractionSplit(), data)


@feature('32 vectors', slow=True)
def spectral(data: HeteroData) -> Step:
    return partial(spectral_features, PreparedGraph(data), 32)
