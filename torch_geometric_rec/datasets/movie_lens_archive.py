"""Reads the tables in a MovieLens zip file."""

import csv
import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal
from zipfile import ZipFile

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame

_RATING_TYPES = {
    'userId': 'int64',
    'movieId': 'int64',
    'rating': 'float32',
    'timestamp': 'int64',
}


@dataclass(frozen=True)
class Release:
    r"""One MovieLens release.

    Args:
        folder (str): The folder inside its zip file.
        layout (str): Which generation of file names and separators it has.
        num_ratings (int, optional): Its published size, if that is fixed.
        encoding (str, optional): The encoding of its titles.
        has_users (bool, optional): Whether it describes its users.
    """

    folder: str
    layout: Literal['u', 'dat', 'csv']
    num_ratings: int | None
    encoding: str = 'utf-8'
    has_users: bool = False

    def ratings(self, archive: ZipFile, name: str | None = None) -> 'DataFrame':
        r"""Reads the columns userId, movieId, rating and timestamp."""
        columns = list(_RATING_TYPES)
        layouts: dict[str, tuple[str, dict[str, Any]]] = {
            'u': ('u.data', dict(sep='\t', names=columns, usecols=range(4))),
            # pandas' fast parser takes one character, so skip the gaps in '::'.
            'dat': (
                'ratings.dat',
                dict(sep=':', names=columns, usecols=[0, 2, 4, 6]),
            ),
            'csv': ('ratings.csv', dict(header=0, usecols=columns)),
        }
        default_name, options = layouts[self.layout]
        return self._table(
            archive, name or default_name, dtype=_RATING_TYPES, **options
        )

    def movies(self, archive: ZipFile) -> tuple[Any, 'DataFrame']:
        r"""Reads the titles and the genre flags, both indexed by movie id."""
        if self.layout == 'u':
            table = self._table(archive, 'u.item', sep='|', index_col=0)
            return table[1], table.loc[:, 6:]  # Column 5 is 'unknown'.
        if self.layout == 'dat':
            table = self._dat_table(archive, 'movies.dat')
        else:
            table = self._table(
                archive, 'movies.csv', header=0, index_col='movieId'
            ).rename(columns={'title': 1, 'genres': 2})
        genres = table[2].str.get_dummies('|')
        genres = genres.drop(columns='(no genres listed)', errors='ignore')
        return table[1].astype(str).map(html.unescape), genres

    def users(self, archive: ZipFile) -> 'DataFrame':
        r"""Reads GC-MC's user features, indexed by user id: age over the
        highest age, one for female, and the one-hot occupation.
        """
        import pandas as pd

        if self.layout == 'u':
            table = self._table(archive, 'u.user', sep='|', index_col=0)
            age, gender = table[1], table[2]
        else:
            table = self._dat_table(archive, 'users.dat')
            gender, age = table[1], table[2]
        columns = [age / age.max(), gender == 'F', pd.get_dummies(table[3])]
        return pd.concat(columns, axis=1).astype(np.float32)

    def _dat_table(self, archive: ZipFile, name: str) -> 'DataFrame':
        return self._table(
            archive,
            name,
            sep='::',
            engine='python',
            quoting=csv.QUOTE_NONE,  # Some titles begin with a quote.
            index_col=0,
        )

    def _table(self, archive: ZipFile, name: str, **kwargs: Any) -> 'DataFrame':
        import pandas as pd

        kwargs.setdefault('header', None)
        with archive.open(f'{self.folder}/{name}') as file:
            try:
                return pd.read_csv(
                    file, encoding=self.encoding, na_filter=False, **kwargs
                )
            except ValueError as error:
                raise ValueError(f"'{name}' is malformed ({error})") from error


RELEASES = {
    '100k': Release('ml-100k', 'u', 100_000, 'latin-1', has_users=True),
    '1m': Release('ml-1m', 'dat', 1_000_209, 'latin-1', has_users=True),
    '10m': Release('ml-10M100K', 'dat', 10_000_054),
    '20m': Release('ml-20m', 'csv', 20_000_263),
    '25m': Release('ml-25m', 'csv', 25_000_095),
    '32m': Release('ml-32m', 'csv', 32_000_204),
    # GroupLens replaces this one from time to time.
    'latest-small': Release('ml-latest-small', 'csv', None),
}
