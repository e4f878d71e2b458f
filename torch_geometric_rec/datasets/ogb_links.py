"""Reaches the link-prediction part of the optional package ``ogb``."""

import importlib
import os
import sys
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage


def import_ogb() -> ModuleType:
    """Returns ``ogb.linkproppred``, without OGB's online version check."""
    # OGB skips the check if `outdated` does not import. Its thread would
    # otherwise hold up the exit of a process that has no network.
    before = {k: sys.modules[k] for k in ['outdated'] if k in sys.modules}
    sys.modules['outdated'] = None  # type: ignore[assignment]
    try:
        return importlib.import_module('ogb.linkproppred')
    except ImportError as error:
        raise ImportError(
            f"This needs the package 'ogb' ({error}): pip install ogb"
        ) from error
    finally:
        del sys.modules['outdated']
        sys.modules.update(before)


def _stored_types() -> list[Any]:
    """What OGB's files hold beyond the types that ``torch.load`` trusts."""
    rebuild = np.empty(0).__reduce__()[0]
    codes = np.typecodes['AllInteger'] + np.typecodes['Float'] + '?'
    return [
        Data,
        DataEdgeAttr,
        DataTensorAttr,
        GlobalStorage,
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in codes},
        # A file has the name from the NumPy that wrote it, 1 or 2.
        (rebuild, 'numpy.core.multiarray._reconstruct'),
        (rebuild, 'numpy._core.multiarray._reconstruct'),
    ]


def load_ogb(
    name: str, root: str | os.PathLike[str]
) -> tuple[Data, dict[str, dict[str, Any]]]:
    r"""Returns the graph and the edge split of OGB's
    :class:`PygLinkPropPredDataset`, which downloads what :obj:`root` lacks.

    Since torch 2.6, :func:`torch.load` refuses OGB's files. This allows the
    graph and array types in them, and nothing else. Needs :obj:`ogb`.

    Args:
        name (str): The dataset, such as :obj:`"ogbl-ddi"`.
        root (str): The folder to keep datasets in.
    """
    ogb = import_ogb()
    # Leaving the context also withdraws what the caller had allowed before.
    allowed = torch.serialization.get_safe_globals()
    missing = [entry for entry in _stored_types() if entry not in allowed]
    with torch.serialization.safe_globals(missing):
        dataset = ogb.PygLinkPropPredDataset(name, os.fspath(root))
        return dataset[0], dataset.get_edge_split()
