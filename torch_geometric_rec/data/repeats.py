"""Finds the user-item pairs that occur more than once."""

import numpy as np
import torch
from torch import Tensor


def pair_key(edge_index: Tensor, num_items: int) -> Tensor:
    r"""Returns one integer per edge, equal for edges of the same pair."""
    return edge_index[1].long().add(edge_index[0].long(), alpha=num_items)


def latest_edge(key: Tensor, *times: Tensor | None) -> Tensor:
    r"""Returns, for each edge, the position of its pair's latest edge.

    Args:
        key (torch.Tensor): The :func:`pair_key` of each edge.
        *times (torch.Tensor, optional): What "latest" means. Each breaks the
            ties of the one before it, and position breaks the rest.
    """
    # Repeats are usually rare, and sorting bare keys is several times faster
    # than an argsort: order only the edges that need it.
    keys = key.cpu().numpy()
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    latest = np.arange(len(keys))
    if len(repeated) > 0:
        import pandas as pd

        edges = np.flatnonzero(pd.Index(keys, copy=False).isin(repeated))
        order = [t.cpu().numpy()[edges] for t in times[::-1] if t is not None]
        edges = edges[np.lexsort([*order, keys[edges]])]
        ends = np.flatnonzero(np.diff(keys[edges], append=-1))
        latest[edges] = edges[ends].repeat(np.diff(ends, prepend=-1))
    return torch.from_numpy(latest).to(key.device)
