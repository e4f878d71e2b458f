"""Gets a raw file from its public URL or a mirror, whole or not at all."""

import hashlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from torch_geometric_rec.data.atomic import written_whole

MIRROR_VARIABLE = 'TORCH_GEOMETRIC_REC_MIRROR'


class DownloadError(OSError):
    r"""A dataset's file could not be fetched, or has the wrong content."""


@dataclass(frozen=True)
class RawFile:
    r"""One file of a dataset.

    Args:
        url (str): Its public URL, which ends in its name.
        sha256 (str, optional): Its SHA-256 digest.
        git_blob (str, optional): Its hash as a Git blob.
    """

    url: str
    sha256: str | None = None
    git_blob: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition('/')[2]

    def source(self, folder: str) -> str:
        r"""Returns the URL or path to fetch from; :obj:`folder` is the
        dataset's folder on a mirror.
        """
        mirror = os.environ.get(MIRROR_VARIABLE)
        if not mirror:
            return self.url
        return f'{os.path.expanduser(mirror).rstrip("/")}/{folder}/{self.name}'

    def fetch(self, folder: str, raw_dir: Path) -> None:
        r"""Puts the file into :obj:`raw_dir`, if it passes :meth:`verify`."""
        source = self.source(folder)
        with written_whole(raw_dir / self.name) as partial:
            if source.lower().startswith(('http://', 'https://')):
                import pooch

                print(f'Downloading {source}', file=sys.stderr)
                get = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)
                get(source, str(partial), None)
            else:
                shutil.copyfile(source, partial)
            self.verify(partial)

    def verify(self, path: Path) -> None:
        r"""Raises a :class:`ValueError` if the file has another digest."""
        if self.sha256 is not None:
            expected, found = self.sha256, hashlib.sha256()
        elif self.git_blob is not None:
            header = b'blob %d\0' % path.stat().st_size
            expected, found = self.git_blob, hashlib.sha1(header)
        else:
            return
        found.update(path.read_bytes())
        if found.hexdigest() != expected:
            raise ValueError(
                f'its digest is {found.hexdigest()}, not {expected}, so it is '
                f'cut short or another file'
            )

    def error(
        self, folder: str, raw_dir: Path, cause: Exception
    ) -> DownloadError:
        r"""Returns the error that tells a user how to get the file."""
        path = raw_dir / self.name
        if path.exists():
            problem = f"Cannot use '{path}': {cause}. Delete it and try again"
        else:
            problem = (
                f"Cannot get '{self.name}' from {self.source(folder)}: "
                f'{cause}. Try again'
            )
        return DownloadError(
            f"{problem}, or download {self.url} by hand into '{raw_dir}', or "
            f'set {MIRROR_VARIABLE} to a folder or URL that holds '
            f"'{folder}/{self.name}'."
        )
