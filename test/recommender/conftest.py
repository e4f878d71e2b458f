import copy
import functools

import numpy as np
import pandas as pd
import pytest

from torch_geometric_rec import Recommender
from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import SyntheticRatings

QUICK = {
    'igmc': dict(epochs=3, max_steps=30),
    'gc-mc': dict(epochs=60, model_args={'hidden_channels': 50}),
}


@functools.cache
def _tables():
    store = SyntheticRatings(120, 90, 2400, num_tastes=4)[0][RATES]
    return [
        pd.DataFrame(
            {
                'user': np.char.add('u', pairs[0].numpy().astype(str)),
                'item': 1000 + pairs[1].numpy(),
                'rating': rating.numpy(),
            }
        )
        for pairs, rating in [
            (store.edge_index, store.rating),
            (store.edge_label_index, store.edge_label),
        ]
    ]


@pytest.fixture
def table():
    """Synthetic ratings by the users 'u0'... of the items 1000..."""
    return _tables()[0].copy()


@pytest.fixture
def held_out():
    return _tables()[1].copy()


@functools.cache
def _fitted(name):
    rec = Recommender(name, **QUICK.get(name, {}))
    return rec.fit(_tables()[0], progress=False)


@pytest.fixture
def fitted():
    """Gives a model's recommender on `table`, which a test may change."""
    return lambda name: copy.deepcopy(_fitted(name))
