import operator
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np
import torch

from torch_geometric_rec.data import IdMap, InteractionData
from torch_geometric_rec.ops.checks import check_choice, check_rate

from . import sgnn_split
from .benchmark import BenchmarkDataset
from .download import RawFile
from .movie_lens_archive import RELEASES
from .rating_split import random_mask, split_graph

if TYPE_CHECKING:
    from pandas import DataFrame

URL = 'https://files.grouplens.org/datasets/movielens'
NAMES = (*RELEASES, '1m-sgnn')

_SPLITS = {
    '100k': ('u1', 'u2', 'u3', 'u4', 'u5', 'ua', 'ub', 'random'),
    '1m-sgnn': sgnn_split.SPLITS,
}
_SGNN_FILES = (
    RawFile(
        f'{sgnn_split.URL}/Movielens/train_data.json',
        'd152e9708a4fa24a93776d6bf3f512bee8871495bf5c8e7f822110e73aac569c',
    ),
    RawFile(
        f'{sgnn_split.URL}/Movielens/validation_data.json',
        'dbbd432c427da59d3a991a4b388a4945676fb8e81b104958a2dbccf2ba6c6950',
    ),
    RawFile(
        f'{sgnn_split.URL}/Movielens/test_data.json',
        'fdca30db4a8fe100577106fdf5a66c30613bdcdd421284eea270e285e74a9833',
    ),
)


class MovieLens(BenchmarkDataset):
    r"""Movie ratings from MovieLens, with times, titles and side features.

    ================  =======  ============  ==========  ======  =============
    Name              Users    Items         Ratings     Levels  Default split
    ================  =======  ============  ==========  ======  =============
    ``100k``          943      1,682         100,000     5       ``u1``
    ``1m``            6,040    3,706         1,000,209   5       ``random``
    ``10m``           69,878   10,677        10,000,054  10      ``random``
    ``20m``           138,493  up to 27,278  20,000,263  10      ``random``
    ``25m``           162,541  up to 62,423  25,000,095  10      ``random``
    ``32m``           200,948  up to 87,585  32,000,204  10      ``random``
    ``latest-small``  610      9,724         100,836     10      ``random``
    ``1m-sgnn``       6,022    3,043         995,154     none    ``test``
    ================  =======  ============  ==========  ======  =============

    Only rated movies become items. Their features are genre flags. In
    ``100k`` and ``1m``, users have 23 features: age over the highest age, one
    for female, and the one-hot occupation. ``1m-sgnn`` is the 20-core of
    ``1m`` as implicit feedback, in the split of Yu et al., "Self-propagation
    Graph Neural Network for Recommendation" (TKDE 2021); it has no times,
    titles or features.

    The data is for research, and its use must be acknowledged. Commercial use
    needs GroupLens' permission, and so does passing on ``100k`` or ``1m``;
    the README in each zip file has the terms. Credit: Harper and Konstan,
    "The MovieLens Datasets: History and Context" (ACM TiiS 2015).

    Args:
        root (str): The folder to keep datasets in. They can share it.
        name (str, optional): The release. (default: :obj:`'100k'`)
        split (str, optional): Which ratings to hold out: :obj:`'random'`; for
            ``100k`` also :obj:`'u1'` to :obj:`'u5'`, :obj:`'ua'` or
            :obj:`'ub'`; for ``1m-sgnn`` only :obj:`'test'` or :obj:`'val'`.
            (default: as in the table)
        test_ratio (float, optional): The share of the ratings that a random
            split holds out, rounded up. (default: :obj:`0.1`)
        seed (int, optional): The seed of a random split.
            (default: :obj:`1234`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        name: str = '100k',
        split: str | None = None,
        test_ratio: float = 0.1,
        seed: int = 1234,
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        force_reload: bool = False,
    ) -> None:
        name = str(name).lower().removeprefix('ml-')
        self.name = check_choice(name, NAMES, 'name')
        splits = _SPLITS.get(name, ('random',))
        self.split = check_choice(split or splits[0], splits, 'split')
        self.test_ratio = float(check_rate(test_ratio, 'test_ratio'))
        self.seed = operator.index(seed)
        if self.split != 'random' and test_ratio != 0.1:
            raise ValueError(
                f"'test_ratio' needs split='random' (got '{self.split}')"
            )
        if name == '1m-sgnn':
            self.folder, self.files = 'sgnn-movielens', _SGNN_FILES
        else:
            self.folder = f'ml-{name}'
            self.files = (RawFile(f'{URL}/{self.folder}.zip'),)
        super().__init__(root, transform, pre_transform, force_reload)

    @property
    def options(self) -> dict[str, Any]:
        options: dict[str, Any] = {'name': self.name, 'split': self.split}
        if self.split == 'random':
            options.update(test_ratio=self.test_ratio, seed=self.seed)
        return options

    def read(self) -> InteractionData:
        if self.name == '1m-sgnn':
            return sgnn_split.read_sgnn_split(self.raw_paths, self.split)

        release = RELEASES[self.name]
        # Mirrors zip the files again, so the checks are the zip file's own
        # CRCs and the number of ratings, not a digest.
        with self.blaming(self.files[0]), ZipFile(self.raw_paths[0]) as archive:
            ratings, test = self._ratings(archive)
            user, user_ids = ratings['userId'].factorize(sort=True)
            item, item_ids = ratings['movieId'].factorize(sort=True)
            titles, genres = release.movies(archive)
            if len(unlisted := item_ids.difference(titles.index)) > 0:
                raise ValueError(f'it does not list the movie {unlisted[0]}')
            titles = titles.loc[item_ids]
            features = {'item': genres.loc[item_ids]}
            if release.has_users:
                features['user'] = release.users(archive).loc[user_ids]

        if test is None:
            test = random_mask(len(ratings), self.test_ratio, self.seed)
        data = split_graph(
            np.stack([user, item]),
            ratings['rating'].to_numpy(),
            ratings['timestamp'].to_numpy(),
            test,
            IdMap({'user': user_ids, 'item': item_ids}, {'item': titles}),
        )
        for node_type, table in features.items():
            x = np.array(table, dtype=np.float32, order='C')
            data[node_type].x = torch.from_numpy(x)
        return data

    def _ratings(
        self, archive: ZipFile
    ) -> tuple['DataFrame', np.ndarray | None]:
        """Returns all ratings, and the mask of the test set if it is fixed."""
        import pandas as pd

        release, test = RELEASES[self.name], None
        if self.split == 'random':
            ratings = release.ratings(archive)
        else:
            base = release.ratings(archive, f'{self.split}.base')
            rest = release.ratings(archive, f'{self.split}.test')
            ratings = pd.concat([base, rest])
            test = np.arange(len(ratings)) >= len(base)
        if len(ratings) == 0:
            raise ValueError('it holds no ratings')
        if release.num_ratings not in (None, len(ratings)):
            raise ValueError(
                f'it holds {len(ratings):,} ratings, '
                f'not {release.num_ratings:,}'
            )
        return ratings, test
