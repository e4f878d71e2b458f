"""What several processes agree on. With one, each function does nothing."""

import atexit
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

T = TypeVar('T')

_alone = ContextVar('alone', default=False)


class World(NamedTuple):
    rank: int = 0
    size: int = 1


def world() -> World:
    r"""This process's rank, and the number that train together. Under
    :obj:`torchrun`, the first call starts the default process group.
    """
    if _alone.get() or not dist.is_available():
        return World()
    if not dist.is_initialized():
        launched = dist.is_torchelastic_launched()
        if not launched or os.environ.get('WORLD_SIZE', '1') == '1':
            return World()
        has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
        dist.init_process_group('cpu:gloo,cuda:nccl' if has_nccl else 'gloo')
        atexit.register(_leave)
    return World(dist.get_rank(), dist.get_world_size())


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


@contextmanager
def alone() -> Iterator[None]:
    r"""Within it, :func:`fit`, :func:`evaluate` and saving involve no other
    process, so that one rank can call them by itself.
    """
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def on_first(function: Callable[[], T]) -> T:
    """Calls ``function`` in the first process, and gives all its result or its
    error, so that they stay in step if the caller handles it.
    """
    rank, size = world()
    if size == 1:
        return function()
    result: Any = None
    error: Any = None
    if rank == 0:
        try:
            with alone():
                result = function()
        except Exception as caught:
            error = caught
    outcome = [result, error]
    dist.broadcast_object_list(outcome)
    if outcome[1] is not None:
        raise error or outcome[1]  # Only the original has a traceback.
    return outcome[0]


def mean_over_ranks(value: Tensor) -> float:
    size = world().size
    if size > 1:
        dist.all_reduce(value)
    return float(value) / size


def sharded(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """``function(inputs)``, with a part of the last dimension per process."""
    rank, size = world()
    if size == 1:
        return function(inputs)
    outs: list[Any] = [None] * size
    own = function(inputs.tensor_split(size, dim=-1)[rank])
    dist.all_gather_object(outs, own.cpu())
    return torch.cat(outs).to(own.device)


def same_batches(loader: Iterable[T]) -> Iterator[T]:
    """Makes every process draw the same batches, whatever its share of the
    last one drew in between.
    """
    if world().size == 1:
        yield from loader
        return
    seed = on_first(lambda: int(torch.randint(2**31, ())))
    torch.default_generator.manual_seed(seed)
    for step, batch in enumerate(loader, start=1):
        yield batch
        torch.default_generator.manual_seed(seed + step)


def deal(order: Tensor, world: World) -> tuple[Tensor, float]:
    """A process's share of a batch's positions, and the weight that makes the
    mean of all shares' mean losses the batch's.
    """
    # Back and forth, which evens out positions that are ordered by cost.
    turn = torch.arange(len(order)) % (2 * world.size)
    mine = torch.minimum(turn, 2 * world.size - 1 - turn) == world.rank
    share = order[mine.nonzero().view(-1)]
    weight = len(share) * world.size / len(order)
    # A process with nothing to do still has to take part.
    return (share if len(share) > 0 else order[:1]), weight
