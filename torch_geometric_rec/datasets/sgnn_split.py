"""The file layout of the two splits that SGNN was measured on."""

import json
from collections.abc import Sequence
from pathlib import Path

from torch_geometric_rec.data import IdMap, InteractionData

from .item_lists import implicit_graph, pairs_of

# Other commits hold different files under the same names.
URL = (
    'https://raw.githubusercontent.com/Wenhui-Yu/LCFN/'
    '9486e444e2f93d339153296d4651b6c67e4483f6/dataset'
)
SPLITS = ('test', 'val')


def read_sgnn_split(paths: Sequence[str], split: str) -> InteractionData:
    r"""Reads the training, validation and test files, each a JSON list with
    one list of items per user, and holds out the part named :obj:`split`.
    """
    parts = [json.loads(Path(path).read_bytes()) for path in paths]
    train, val, test = (pairs_of(range(len(part)), part) for part in parts)
    num_items = max(int(pairs[1].max()) for pairs in (train, val, test)) + 1
    id_map = IdMap.identity(user=len(parts[0]), item=num_items)
    return implicit_graph(train, val if split == 'val' else test, id_map)
