"""The bare products that a step cannot do without, free of autograd."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from measure import Step, medians_in_turn
from torch import Tensor

from torch_geometric_rec.ops.dense import matmul

from .contest import Entry, Runner


def floor(name: str, build: Callable[[], Sequence[Step]]) -> Entry:
    return Entry(name, 'floor', lambda: Runner(partial(run_all, build())))


def run_all(steps: Sequence[Step]) -> None:
    for step in steps:
        step()


def fastest(steps: Sequence[Step]) -> int:
    run_all(steps)
    times = medians_in_turn(dict(enumerate(steps)), repeats=2, budget=0.02)
    return min(times, key=times.get)


def sparse_product(row: Tensor, col: Tensor, channels: int) -> Step:
    """A weighted CSR product, without its empty rows and columns."""
    count = row.unique(return_counts=True)[1]
    used, col = col.unique(return_inverse=True)
    return partial(
        F.embedding_bag,
        col[(row * len(used) + col).argsort()].int(),
        torch.randn(len(used), channels, device=row.device),
        (count.cumsum(0) - count).int(),
        mode='sum',
        per_sample_weights=torch.rand(len(row), device=row.device),
    )


def both_ways(edges: Tensor, channels: int) -> list[Step]:
    """A sparse product and its gradient."""
    src, dst = edges
    return [
        sparse_product(dst, src, channels),
        sparse_product(src, dst, channels),
    ]


def dense_product(
    rows: int, inner: int, cols: int, device: torch.device
) -> Step:
    """By the faster of torch's product and ours. Each of its gradients takes
    as many operations.
    """
    x = torch.randn(rows, inner, device=device)
    weight = torch.randn(inner, cols, device=device)
    steps = [partial(product, x, weight) for product in (torch.matmul, matmul)]
    return steps[fastest(steps)]


def all_scores(product: Callable, user: Tensor, item: Tensor) -> Step:
    """Every score, in the blocks and the orientation that suit ``product``."""

    def plan(size: int, flip: bool, users: Tensor) -> Step:
        blocks = [
            (item, part.T) if flip else (part, item.T)
            for part in users.split(size)
        ]
        return partial(run_all, [partial(product, *pair) for pair in blocks])

    sizes = (1024, 4096) if user.is_cuda else (64, 128)
    plans = [(size, flip) for size in sizes for flip in (False, True)]
    sample = user[: 2 * max(sizes)]
    return plan(*plans[fastest([plan(*p, sample) for p in plans])], user)
