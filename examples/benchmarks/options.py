"""The command lines that the benchmarks share."""

import argparse
import pathlib
import sys
import warnings

import torch
from machine import describe_machine
from pages import DOCS
from torch_geometric.data import HeteroData

from torch_geometric_rec.datasets import (
    DATASET_NAMES,
    DownloadError,
    get_dataset,
)


def dataset_parser(description: str, dataset: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add('--dataset', default=dataset, choices=DATASET_NAMES, metavar='NAME',
        help=', '.join(DATASET_NAMES))  # fmt: skip
    add('--root', default='data', help='the folder of the datasets')
    add('--seed', type=int, default=0, help='for splits, weights and batches')
    return parser


def open_dataset(name: str, root: str, **options: bool) -> HeteroData:
    try:
        return get_dataset(name, root, **options)[0]
    except DownloadError as error:
        sys.exit(str(error))


def new_parser(description: str, budget: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add('--root', default='data', help='the folder of the datasets')
    device = 'cuda' if torch.cuda.is_available() else 'cpu'
    add('--device', type=torch.device, default=device)
    add('--repeats', type=positive, default=7, help='turns per contestant')
    add(
        '--budget',
        type=float,
        default=budget,
        help='seconds after which a contestant takes no more turns',
    )
    add('--only-ours', action='store_true', help='skip the baselines')
    add('--out', type=pathlib.Path, default=DOCS, help='where figures go')
    add('--no-store', action='store_true', help='only print the figures')
    add('--render', action='store_true', help='only write the tables again')
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def start(args: argparse.Namespace) -> str:
    """Prints and returns the conditions of the run."""
    warnings.filterwarnings('ignore', 'Sparse (CSR|CSC|invariant)')
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    machine = f'{describe_machine()}, {threads} thread{"s" * (threads > 1)}'
    if args.device.type == 'cuda':
        machine = f'{torch.cuda.get_device_name(args.device)}, {machine}'
    print(machine, flush=True)
    return machine


def stores(args: argparse.Namespace, trial: bool = False) -> bool:
    """Partial figures go to another folder if asked, but never to the docs."""
    partial = trial or args.only_ours
    return not args.no_store and not (partial and args.out == DOCS)


def on_device(name: str, device: torch.device) -> str:
    """Keeps a GPU's figures from replacing a CPU's."""
    return name if device.type == 'cpu' else f'{name} ({device.type})'
