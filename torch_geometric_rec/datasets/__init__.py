from .amazon_book import AmazonBook
from .amazon_electronics import AmazonElectronics
from .by_name import DATASET_NAMES, get_dataset
from .douban import Douban
from .download import DownloadError
from .flixster import Flixster
from .gowalla import Gowalla
from .movie_lens import MovieLens
from .ogb_links import load_ogb
from .synthetic_ratings import SyntheticRatings
from .yahoo_music import YahooMusic
from .yelp2018 import Yelp2018

__all__ = [
    'DATASET_NAMES',
    'AmazonBook',
    'AmazonElectronics',
    'Douban',
    'DownloadError',
    'Flixster',
    'Gowalla',
    'MovieLens',
    'SyntheticRatings',
    'YahooMusic',
    'Yelp2018',
    'get_dataset',
    'load_ogb',
]
