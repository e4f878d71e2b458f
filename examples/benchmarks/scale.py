"""Time and memory of LR-GCCF on skewed synthetic graphs.

Each graph is used in a fresh process, which trains for an epoch of the recipe
for untuned data (16 steps, five negatives per interaction) and then ranks all
items for some users. The default proportions are about those of MovieLens 25M.
"""

import argparse
import os
import pathlib
import tempfile
import time

import torch
from cells.graphs import skewed_pairs
from machine import describe_machine
from pages import columns
from process import in_fresh_process, peak_bytes

from torch_geometric_rec.data import PreparedGraph, interaction_graph
from torch_geometric_rec.training import fit, get_recipe

HEADER = ['Interactions', 'Users', 'Items', 'Epoch', 'Ranking', 'Peak memory']
HEADER += ['Above the imports']


def write(path: pathlib.Path, count: int, users: int, items: int) -> None:
    torch.manual_seed(0)
    torch.save(skewed_pairs(users, items, count), path)


def measure(path: pathlib.Path, users: int, items: int, ranked: int) -> list:
    imports = peak_bytes()
    graph = PreparedGraph(interaction_graph(torch.load(path), users, items))
    start = time.perf_counter()
    recipe = get_recipe('lr-gccf').general(graph).replace(epochs=1)
    model = recipe.build(graph)
    fit(model, graph, recipe=recipe, seed=0)
    trained = time.perf_counter()
    model.recommend(graph, torch.arange(min(ranked, users)), k=20)
    seconds = trained - start, time.perf_counter() - trained
    sizes = peak_bytes(), peak_bytes() - imports
    return [
        *(f'{n:,}' for n in (graph.pairs.num_edges, users, items)),
        *(f'{value:.1f} s' for value in seconds),
        *(f'{size / 1e9:.2f} GB' for size in sizes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        '--sizes',
        nargs='+',
        type=int,
        default=[2_500_000, 12_500_000, 25_000_000],
        help='interactions',
    )
    add('--per-user', type=int, default=150, help='interactions per user')
    add('--per-item', type=int, default=400, help='interactions per item')
    add('--ranked', type=int, default=10_000, help='the users to rank for')
    args = parser.parse_args()

    os.environ.setdefault('THP_MEM_ALLOC_ENABLE', '1')  # As the examples do.
    rows = [HEADER]
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, 'pairs.pt')
        for count in args.sizes:
            sides = count // args.per_user, count // args.per_item
            in_fresh_process(write, path, count, *sides)
            rows.append(in_fresh_process(measure, path, *sides, args.ranked))
    print(describe_machine(), columns(rows), sep='\n')


if __name__ == '__main__':
    main()
