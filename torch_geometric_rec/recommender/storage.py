"""The contents of a saved recommender. Every later release must open it."""

import copy
from typing import Any, NamedTuple

import torch

from torch_geometric_rec import nn
from torch_geometric_rec.data import IdMap, PreparedGraph
from torch_geometric_rec.data.archive import (
    PathLike,
    is_storable,
    read_archive,
    write_archive,
)
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.training import History
from torch_geometric_rec.training.distributed import on_first
from torch_geometric_rec.training.randomness import seeded

from .interactions import Interactions

KIND, VERSION = 'recommender', 1
# The only classes that a file can name.
_CLASSES = {name: getattr(nn, name) for name in nn.models.__all__}


class Saved(NamedTuple):
    name: str | None
    seed: int
    settings: dict[str, Any]
    model: GraphModel
    interactions: Interactions
    history: History
    #: The settings that are not data, which a file therefore lacks.
    unsaved: list[str]
    #: An untrained model to fit again, where there is no name.
    blank: GraphModel | None = None


def save(path: PathLike, saved: Saved) -> None:
    model, served, cls = saved.model, saved.interactions, type(saved.model)
    settings = {k: v for k, v in saved.settings.items() if is_storable(v)}
    value = {
        'name': saved.name,
        'seed': saved.seed,
        'settings': settings,
        'unsaved': sorted({*saved.unsaved, *saved.settings} - {*settings}),
        'class': cls.__name__,
        'is_own_class': _CLASSES.get(cls.__name__) is not cls,
        'arguments': model.arguments,
        'weights': model.state_dict(),
        'graph': served.trained.contents,
        'ids': served.id_map.to_dict(),
        'added': served.added,
        'added_rating': served.added_rating,
        'records': [
            {key: v for key, v in record.items() if is_storable(v)}
            for record in saved.history.records
        ],
        'best_epoch': saved.history.best_epoch,
    }
    on_first(lambda: write_archive(path, KIND, VERSION, value))


def load(path: PathLike, given: Any) -> Saved:
    value = read_archive(path, KIND, VERSION)
    model = _blank_model(path, value, given)
    dtypes = {w.dtype for w in value['weights'].values() if _is_float(w)}
    if len(dtypes) == 1:  # Mixed ones are as the constructor made them.
        model.to(dtypes.pop())
    blank = copy.deepcopy(model) if value['name'] is None else None
    try:
        model.load_state_dict(value['weights'])
    except RuntimeError as error:
        raise ValueError(
            f"The weights in '{path}' do not fit the model: {error}"
        ) from error
    _check_arguments(path, value['arguments'], model)
    interactions = Interactions(
        PreparedGraph(value['graph']),
        IdMap.from_dict(value['ids']),
        value['added'],
        value['added_rating'],
    )
    model.eval().prepare(interactions.trained)
    history = History(value['records'], value['best_epoch'])
    fields = (value[key] for key in ('name', 'seed', 'settings'))
    name, seed, settings = fields
    unsaved = value.get('unsaved', [])
    return Saved(
        name, seed, settings, model, interactions, history, unsaved, blank
    )


def _check_arguments(
    path: PathLike, saved: dict[str, Any] | None, model: GraphModel
) -> None:
    """Weights also fit a model that differs in, say, its number of hops."""
    for name, own in (model.arguments or {}).items():
        value = (saved or {}).get(name, own)
        is_plain = all(isinstance(v, (int, float, str)) for v in (own, value))
        if is_plain and own != value:
            raise ValueError(
                f"The model in '{path}' was built with {name}={value!r}, and "
                f'the one that was passed with {name}={own!r}'
            )


def _is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def _blank_model(path: PathLike, value: dict[str, Any], given: Any) -> Any:
    name, arguments = value['class'], value['arguments']
    if given is None and (value['is_own_class'] or name not in _CLASSES):
        raise ValueError(
            f"'{path}' holds a model of your own class {name}, whose code is "
            f'not in the file. Pass the class as model={name}'
        )
    given = _CLASSES[name] if given is None else given
    cls = given if isinstance(given, type) else type(given)
    if not issubclass(cls, GraphModel):
        raise TypeError(
            f"'model' must be the class {name}, or an instance (got {given!r})"
        )
    if isinstance(given, GraphModel):
        return copy.deepcopy(given).cpu()
    if arguments is None:
        raise ValueError(
            f"The {name} in '{path}' was built with arguments that are not "
            f'data. Build one in the same way, and pass it as model='
        )
    with seeded(0, torch.device('cpu')):
        return cls(**arguments)
