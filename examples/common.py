"""The command line, data and last line that the examples share."""

import argparse
import os
import pathlib
import sys

# Huge pages spare large tensors their page faults. torch reads this at its
# first allocation, so it comes before the imports.
os.environ.setdefault('THP_MEM_ALLOC_ENABLE', '1')

import torch
from torch_geometric.data import HeteroData

from torch_geometric_rec.datasets import (
    DATASET_NAMES,
    DownloadError,
    get_dataset,
)
from torch_geometric_rec.training import Recipe, fit, get_recipe, world
from torch_geometric_rec.training.recipes import RECIPES

WITH_SIDE_GRAPHS = ('flixster', 'douban', 'yahoo-music')
LABELS = {'rmse': 'RMSE', 'recall': 'Recall', 'ndcg': 'NDCG', 'f1': 'F1'}


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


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
    add('--root', default='data', help='where datasets are kept')
    add('--epochs', type=count, help='the number of passes over the data')
    add('--seed', type=int, default=0)
    add('--device', type=device, default='cpu')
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
    parser.add_argument('--out', default=picture, help=f'(default: {picture})')
    return parser


def load(
    args: argparse.Namespace, name: str | None = None, **options: str
) -> HeteroData:
    """Returns a dataset's graph with its test pairs, and seeds torch."""
    name = name or args.dataset
    side = {'side_graphs': True} if name in WITH_SIDE_GRAPHS else {}
    try:
        data = get_dataset(name, args.root, **side, **options)[0]
    except DownloadError as error:
        sys.exit(str(error))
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
    model.load_state_dict(torch.load(args.load, args.device, weights_only=True))
    return model.eval()


def report(title: str, metrics: dict[str, float]) -> None:
    parts = []
    for key, value in metrics.items():
        name, at, k = key.partition('@')
        parts.append(f'{LABELS[name]}{at}{k}: {value:.4f}')
    if world().rank == 0:
        print(title, ', '.join(parts), flush=True)
