"""Finds a dataset by the name that a command line would give it."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from torch_geometric.data import InMemoryDataset

from torch_geometric_rec.ops.checks import check_choice

from .amazon_book import AmazonBook
from .amazon_electronics import AmazonElectronics
from .douban import Douban
from .flixster import Flixster
from .gowalla import Gowalla
from .movie_lens import NAMES, MovieLens
from .synthetic_ratings import SyntheticRatings
from .yahoo_music import YahooMusic
from .yelp2018 import Yelp2018

_DATASETS: dict[str, Callable[..., InMemoryDataset]] = {
    **{f'ml-{name}': partial(MovieLens, name=name) for name in NAMES},
    'flixster': Flixster,
    'douban': Douban,
    'yahoo-music': YahooMusic,
    'gowalla': Gowalla,
    'yelp2018': Yelp2018,
    'amazon-book': AmazonBook,
    'amazon-electronics': AmazonElectronics,
    'synthetic': lambda root, **kwargs: SyntheticRatings(**kwargs),
}

#: The names that :func:`get_dataset` knows.
DATASET_NAMES = tuple(_DATASETS)


def get_dataset(
    name: str, root: str | os.PathLike[str], **kwargs: Any
) -> InMemoryDataset:
    r"""Returns the dataset with a name such as :obj:`'ml-100k'`.

    Args:
        name (str): One of :obj:`DATASET_NAMES`.
        root (str): The folder to keep datasets in.
        **kwargs (optional): Further arguments of the dataset's class.
    """
    name = check_choice(name.lower(), DATASET_NAMES, 'name')
    return _DATASETS[name](root, **kwargs)
