from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch

from torch_geometric_rec.data.prepared import SIDES
from torch_geometric_rec.data.repeats import pair_key
from torch_geometric_rec.nn import BiasBaseline, Popularity

from .held_out import evaluate_held_out
from .interactions import Interactions
from .raw_ids import read_graph
from .recommender import Recommender
from .service import Service

if TYPE_CHECKING:
    from pandas import DataFrame


def compare(
    recommenders: Sequence[Recommender] | Mapping[str, Recommender],
    held_out: Any,
    k: int | Sequence[int] = 20,
    metrics: Sequence[str] | None = None,
) -> 'DataFrame':
    r"""A table of :meth:`Recommender.evaluate`, with a row per recommender and
    one for the baseline: popularity for ranking metrics, and the bias baseline
    for RMSE. A cell is empty where a model was not scored.

    Args:
        recommenders (list or dict): Recommenders that were fitted on the same
            interactions. A dict names the rows.
        held_out (HeteroData or str or DataFrame): What to score.
        k (int or list, optional): The cut-offs. (default: :obj:`20`)
        metrics (list, optional): The metrics of every row.
            (default: each model's own)
    """
    import pandas as pd

    given = (
        recommenders.values()
        if isinstance(recommenders, Mapping)
        else recommenders
    )
    if not all(isinstance(rec, Recommender) for rec in given):
        raise TypeError(
            "Expected fitted recommenders, such as Recommender('mf').fit(train)"
        )
    if not isinstance(recommenders, Mapping):
        names = [recommender.name for recommender in recommenders]
        if len(set(names)) < len(names):
            raise ValueError(f'Pass a dict to tell the models apart: {names}')
        recommenders = dict(zip(names, recommenders))
    if not recommenders:
        raise ValueError('There is no recommender to compare')
    services = {name: rec._fitted() for name, rec in recommenders.items()}
    served, *others = (s.interactions for s in services.values())
    for name, other in zip([*services][1:], others):
        if not _have_same_pairs(served, other):
            raise ValueError(
                f"'{name}' has other interactions than the first recommender, "
                f'so their scores cannot be compared'
            )

    data = read_graph(held_out)
    rows = {
        name: evaluate_held_out(service, data, k, metrics)
        for name, service in services.items()
    }
    scored = dict.fromkeys(
        key.split('@')[0] for r in rows.values() for key in r
    )
    baselines: dict[str, Any] = {}
    if ranking := [name for name in scored if name != 'rmse']:
        baselines['popularity'] = (
            Service(Popularity(*served.size), served),
            ranking,
        )
    if 'rmse' in scored:
        # A ranking model may have been fitted without the ratings.
        rated = next(s.interactions for s in services.values() if s.rates)
        levels: Any = rated.graph.rating_levels
        bias = BiasBaseline(levels).to(levels.device)
        baselines['bias'] = Service(bias, rated), ['rmse']
    for name, (service, own) in baselines.items():
        if name not in rows:
            rows[name] = evaluate_held_out(service, data, k, own)
    return pd.DataFrame(rows).T.rename_axis('model')


def _have_same_pairs(a: Interactions, b: Interactions) -> bool:
    """By raw id, in any order."""
    renumbered = [
        a.id_map.to_index(side, b.id_map.to_raw(side), strict=False)[index]
        for side, index in zip(SIDES, b.graph.edge_index.cpu())
    ]
    pairs = (a.graph.edge_index.cpu(), torch.stack(renumbered))
    keys = (pair_key(index, a.size[1]).unique() for index in pairs)
    return bool((pairs[1] >= 0).all()) and torch.equal(*keys)
