"""IGMC's training speed on one and on several processes of one thread each."""

import argparse
import pathlib
import tempfile
from typing import Any

import torch
import torch.distributed as dist
from machine import describe_machine
from options import dataset_parser, open_dataset
from torch.multiprocessing import get_context, spawn

from torch_geometric_rec.training import fit, get_recipe


def train(
    rank: int, size: int, store: str, args: argparse.Namespace, out: Any
) -> None:
    torch.set_num_threads(1)
    dist.init_process_group('gloo', store, rank=rank, world_size=size)
    data = open_dataset(args.dataset, args.root)
    recipe = get_recipe(
        'igmc', args.dataset, epochs=6, batch_size=args.batch_size,
        max_steps=args.steps,
    )  # fmt: skip
    history = fit(
        recipe.build(data), data, None, recipe, seed=args.seed, progress=False
    )
    # The differences leave out the first epoch, which compiles kernels.
    ends = torch.tensor([record['seconds'] for record in history.records])
    if rank == 0:
        out.put(1e3 * float(ends.diff().median()) / args.steps)
    dist.destroy_process_group()


def main() -> None:
    parser = dataset_parser(__doc__, 'ml-100k')
    add = parser.add_argument
    add('--processes', type=int, default=2, help='to compare with one')
    add('--batch-size', type=int, default=50, help='of all processes together')
    add('--steps', type=int, default=60, help='in each of five timed epochs')
    args = parser.parse_args()

    open_dataset(args.dataset, args.root)
    print(describe_machine())
    times, out = [], get_context('spawn').SimpleQueue()
    for size in (1, args.processes):
        with tempfile.TemporaryDirectory() as folder:
            store = pathlib.Path(folder, 'store').as_uri()
            spawn(train, (size, store, args, out), size)
        times.append(out.get())
        print(f'{size} process(es): {times[-1]:.1f} ms per step')
    print(f'Ratio: {times[0] / times[1]:.2f}')


if __name__ == '__main__':
    main()
