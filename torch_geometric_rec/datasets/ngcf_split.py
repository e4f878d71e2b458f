"""The file layout of the splits that NGCF and LightGCN published."""

from pathlib import Path

from torch import Tensor

from torch_geometric_rec.data import IdMap, InteractionData

from .benchmark import BenchmarkDataset
from .item_lists import implicit_graph, pairs_of

URL = (
    'https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/'
    '947ca2b3b1d2d3545b114145710cb06c4e57b3d2/data'
)


class NGCFSplit(BenchmarkDataset):
    r"""A dataset in the files :obj:`train.txt`, :obj:`test.txt`,
    :obj:`user_list.txt` and :obj:`item_list.txt`.
    """

    def read(self) -> InteractionData:
        raw_dir = Path(self.raw_dir)
        ids = {k: read_ids(raw_dir / f'{k}_list.txt') for k in ('user', 'item')}
        return implicit_graph(
            read_pairs(raw_dir / 'train.txt'),
            read_pairs(raw_dir / 'test.txt'),
            IdMap(ids),
        )


def read_pairs(path: Path) -> Tensor:
    r"""Reads lines of the form :obj:`user item item ...`."""
    rows = [list(map(int, row)) for row in _rows(path)]
    return pairs_of((row[0] for row in rows), [row[1:] for row in rows])


def read_ids(path: Path) -> list[str]:
    r"""Reads a header, then lines of the form :obj:`raw_id index`."""
    ids = {int(index): raw_id for raw_id, index in _rows(path)[1:]}
    return [ids[index] for index in range(len(ids))]


def _rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding='utf-8-sig').splitlines()
    return [row for row in map(str.split, lines) if row]
