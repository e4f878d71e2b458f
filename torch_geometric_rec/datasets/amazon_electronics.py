import os
from collections.abc import Callable
from typing import Any

from torch_geometric_rec.data import InteractionData
from torch_geometric_rec.ops.checks import check_choice

from .benchmark import BenchmarkDataset
from .download import RawFile
from .sgnn_split import SPLITS, URL, read_sgnn_split


class AmazonElectronics(BenchmarkDataset):
    r"""Reviews of electronics on Amazon, as the 10-core and split of Yu et al.,
    "Self-propagation Graph Neural Network for Recommendation" (TKDE 2021). The
    feedback is implicit.

    ======  ======  ==============  ================  ==========
    Users   Items   Training pairs  Validation pairs  Test pairs
    ======  ======  ==============  ================  ==========
    20,247  11,589  279,421         33,986            33,986
    ======  ======  ==============  ================  ==========

    No licence is stated for the split; the terms of the Amazon reviews apply.
    Credit: Yu and Qin (LCFN, ICML 2020) and Yu et al.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        split (str, optional): Which pairs to hold out, :obj:`'test'` or
            :obj:`'val'`. The graph is the training pairs in both cases.
            (default: :obj:`'test'`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'sgnn-amazon'
    files = (
        RawFile(
            f'{URL}/Amazon/train_data.json',
            '7b088712aea3efca58f4db3b0d316f4e794066d75c3a7863732bbd2bd70dcdfd',
        ),
        RawFile(
            f'{URL}/Amazon/validation_data.json',
            '20256453634b1a361b2dcc6a72f9c58715e818005ff3758c27998bf735244126',
        ),
        RawFile(
            f'{URL}/Amazon/test_data.json',
            'a9620f00c103d8aad7f0538b2842c3fecdc8d732f4f943c8613a1ea35e394bdf',
        ),
    )

    def __init__(
        self,
        root: str | os.PathLike[str],
        split: str = 'test',
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        force_reload: bool = False,
    ) -> None:
        self.split = check_choice(split, SPLITS, 'split')
        super().__init__(root, transform, pre_transform, force_reload)

    @property
    def options(self) -> dict[str, Any]:
        return {'split': self.split}

    def read(self) -> InteractionData:
        return read_sgnn_split(self.raw_paths, self.split)
