"""The command line, data and last line that the examples share."""

import argparse
import os
import pathlib
import pickle
import sys
from typing import Any

# Huge pages spare large tensors their page faults. torch reads this at its
# first allocation, so it comes before the imports.
os.environ.setdefault('THP_MEM_ALLOC_ENABLE', '1')

import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.datasets import DATASET_NAMES, get_dataset
from torch_geometric_rec.plot import new_axes
from torch_geometric_rec.training import Recipe, fit, get_recipe, world
from torch_geometric_rec.training.recipes import RECIPES

WITH_SIDE_GRAPHS = ('flixster', 'douban', 'yahoo-music')
LABELS = {'rmse': 'RMSE', 'recall': 'Recall', 'ndcg': 'NDCG', 'f1': 'F1'}
# The package raises these for bad input, with a message that names the cause.
MISTAKES = (FloatingPointError, ImportError, OSError, ValueError)


def print_mistake(kind: type, error: BaseException, traceback: Any) -> None:
    """`python -X dev` shows the traceback too."""
    if issubclass(kind, MISTAKES) and not sys.flags.dev_mode:
        print(f'{sys.argv[0]}: error: {error}', file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)


sys.excepthook = print_mistake


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def output_file(text: str) -> pathlib.Path:
    """Refuses before a training what would fail after it."""
    path = pathlib.Path(text)
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write a file at '{path}'")
    return path


def device(text: str) -> torch.device:
    try:
        if text == 'cuda' and 'LOCAL_RANK' in os.environ:
            torch.cuda.set_device(int(os.environ['LOCAL_RANK']))
        return torch.empty(0, device=text).device
    except (RuntimeError, AssertionError, AttributeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def make_parser(
    description: str, dataset: str, model: str | None = None
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add('--dataset', default=dataset, choices=DATASET_NAMES, metavar='NAME',
        help=f'{", ".join(DATASET_NAMES)} (default: {dataset})')  # fmt: skip
    add(
        '--root', default='data', help='where datasets are kept (default: data)'
    )
    add('--epochs', type=count, help='the number of passes over the data')
    add('--seed', type=int, default=0, help='for weights and batches')
    add('--device', type=device, default='cpu', help='cpu (default) or cuda')
    parser.set_defaults(model=model, preset=None)
    if model is not None:
        add('--checkpoint', help='a folder from which a killed run goes on')
    if model is not None and RECIPES[model].presets:
        presets = RECIPES[model].presets
        add('--preset', choices=presets, help='another form of the recipe')
    return parser


def experiment_parser(
    description: str, dataset: str, epochs: int | None
) -> argparse.ArgumentParser:
    """The arguments of a script that draws a picture."""
    parser = make_parser(description, dataset)
    parser.set_defaults(epochs=epochs)
    picture = pathlib.Path(sys.argv[0]).with_suffix('.png').name
    parser.add_argument('--out', type=output_file, default=picture,
                        help=f'the picture (default: {picture})')  # fmt: skip
    new_axes()  # A missing Matplotlib shows before the training.
    return parser


def load(
    args: argparse.Namespace, name: str | None = None, **options: str
) -> HeteroData:
    """Returns a dataset's graph with its test pairs, and seeds torch."""
    name = name or args.dataset
    side = {'side_graphs': True} if name in WITH_SIDE_GRAPHS else {}
    data = get_dataset(name, args.root, **side, **options)[0]
    torch.manual_seed(args.seed)
    return data.to(args.device)


def recipe_for(
    args: argparse.Namespace, model: str | None = None, **settings: object
) -> Recipe:
    """The recipe for the dataset. ``--epochs`` also caps its warm start."""
    recipe = get_recipe(
        model or args.model, args.dataset, args.preset, **settings
    )
    if args.epochs is None or recipe.epochs == 0:
        return recipe
    first = getattr(recipe, 'warm_start', None)
    if first is not None:
        first = first.replace(epochs=min(first.epochs, args.epochs))
        recipe = recipe.replace(warm_start=first)
    return recipe.replace(epochs=args.epochs)


def trained(recipe: Recipe, data: HeteroData, seed: int) -> torch.nn.Module:
    torch.manual_seed(seed)
    model = recipe.build(data)
    fit(model, data, recipe=recipe)
    return model


def igmc_for(args: argparse.Namespace, data: HeteroData) -> torch.nn.Module:
    """The IGMC that ``--load`` names, or else a newly trained one."""
    recipe = recipe_for(args, 'igmc')
    if args.load is None:
        return trained(recipe, data, args.seed)
    model = recipe.build(data)
    try:
        weights = torch.load(args.load, args.device, weights_only=True)
        model.load_state_dict(weights)
    except (EOFError, RuntimeError, TypeError, pickle.PickleError) as error:
        raise ValueError(
            f"'{args.load}' is not from igmc.py --dataset {args.dataset} --save"
        ) from error
    return model.eval()


def report(title: str, metrics: dict[str, float]) -> None:
    parts = []
    for key, value in metrics.items():
        name, at, k = key.partition('@')
        parts.append(f'{LABELS[name]}{at}{k}: {value:.4f}')
    if world().rank == 0:
        print(title, ', '.join(parts), flush=True)
