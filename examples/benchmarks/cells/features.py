"""Features other than layers. To add one, decorate a function that does its
set-up and returns the step to time.
"""

import collections
import pathlib
import tempfile
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
from measure import Step, forever
from torch_geometric.data import HeteroData

from torch_geometric_rec import Recommender, read_interactions
from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.loader import (
    EnclosingSubgraphLoader,
    NegativeSampler,
    TripleLoader,
)
from torch_geometric_rec.nn.models.sgnn import spectral_features
from torch_geometric_rec.transforms import InteractionSplit, KCore

SetUp = Callable[[HeteroData], Step]


class Feature(NamedTuple):
    """A ``slow`` one runs on the largest graph only if all cells are wanted."""

    set_up: SetUp
    step: str
    slow: bool


FEATURES: dict[str, Feature] = {}
_SCRATCH = tempfile.TemporaryDirectory()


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


@feature('k = 2')
def k_core(data: HeteroData) -> Step:
    return partial(KCore(2), data)


def rows_of(data: HeteroData) -> pd.DataFrame:
    user, item = data['rates'].edge_index.cpu().numpy()
    rating = data['rates'].rating.cpu().numpy()
    return pd.DataFrame({'user': user, 'item': item, 'rating': rating})


@feature('a CSV file')
def read(data: HeteroData) -> Step:
    path = pathlib.Path(_SCRATCH.name, 'ratings.csv')
    rows_of(data).to_csv(path, index=False)
    return partial(read_interactions, path, verbose=False)


def serving(data: HeteroData) -> tuple[Recommender, object, object]:
    """An untrained LightGCN, which costs what a trained one does, with a user
    and some items.
    """
    rec = Recommender('lightgcn', epochs=0).fit(data, progress=False)
    user = rec.id_map.to_raw('user', data['rates'].edge_index[0, :1].cpu())[0]
    items = rec.recommend(user, 20, exclude_seen=False)['item'].to_numpy()
    rec.recommend_for(items)  # The first calls propagate over the graph.
    return rec, user, items


@feature('top 10 for one user')
def recommend(data: HeteroData) -> Step:
    rec, user, _ = serving(data)
    return partial(rec.recommend, user)


@feature('top 10 from 20 items')
def recommend_for(data: HeteroData) -> Step:
    rec, _, items = serving(data)
    return partial(rec.recommend_for, items)


@feature('one pair')
def explain(data: HeteroData) -> Step:
    rec, user, items = serving(data)
    return partial(rec.explain, user, items[0])


@feature('20 pairs, and the next list')
def add_interactions(data: HeteroData) -> Step:
    rec, user, items = serving(data)
    rows = pd.DataFrame({'user': user, 'item': items, 'rating': 3})
    return lambda: rec.add_interactions(rows).recommend(user)


@feature('to a file')
def save(data: HeteroData) -> Step:
    return partial(serving(data)[0].save, pathlib.Path(_SCRATCH.name, 'a.rec'))


@feature('and the first list')
def load(data: HeteroData) -> Step:
    rec, user, _ = serving(data)
    rec.save(path := pathlib.Path(_SCRATCH.name, 'a.rec'))
    return lambda: Recommender.load(path).recommend(user)
