"""Clocks, memory gauges and the check of equality. The peers use them too, so
only torch is imported.
"""

import ctypes
import gc
import pathlib
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

Step = Callable[[], Any]
Numbers = dict[str, Tensor]

_STATUS = pathlib.Path('/proc/self/status')
# Training repeats one step, so a turn is a burst that finds its caches warm.
_TURN_SECONDS, _MAX_CALLS_PER_TURN = 0.2, 8
# Errors are near 1e-6, until rounding moves an input across a ReLU's kink.
_TOLERANCE = 3e-3


def forever(loader: Iterable) -> Iterator:
    while True:
        yield from loader


def seconds(step: Step) -> float:
    synchronize()
    start = time.perf_counter()
    step()
    synchronize()
    return time.perf_counter() - start


def synchronize() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _ms(duration: float) -> float:
    return round(1e3 * duration, 4)


def medians_in_turn(
    steps: dict[str, Step], repeats: int, budget: float
) -> dict[str, float]:
    """Median milliseconds of steps that are warm already. They take turns, so
    that drift hits all alike, and each drops out after ``budget`` seconds.
    """
    times: dict[str, list[float]] = {name: [] for name in steps}
    turn_seconds = min(_TURN_SECONDS, budget / repeats)
    for _ in range(repeats):
        for name, step in steps.items():
            if times[name] and sum(times[name]) >= budget:
                continue
            turn = [seconds(step)]
            while sum(turn) < turn_seconds and len(turn) < _MAX_CALLS_PER_TURN:
                turn.append(seconds(step))
            times[name] += turn
    return {name: _ms(statistics.median(t)) for name, t in times.items()}


def medians_on_budget(
    steps: dict[str, Step], repeats: int, budget: float
) -> dict[str, float]:
    """For cold steps. A first call that is too long to repeat is the sample,
    and a shorter one the warm-up.
    """
    first = {name: seconds(step) for name, step in steps.items()}
    short = {n: step for n, step in steps.items() if first[n] < 5 * budget}
    times = {name: _ms(value) for name, value in first.items()}
    return times | medians_in_turn(short, repeats, budget)


def peak_mb(step: Step, device: torch.device) -> float | None:
    """Calls ``step``, and returns how far it raised the device's memory. On a
    CPU that is resident memory, which only Linux reports, less the libraries'
    code that was paged in.
    """
    gc.collect()
    if device.type == 'cuda':
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        step()
        return (torch.cuda.max_memory_allocated(device) - before) / 2**20
    if not _STATUS.exists():
        step()
        return None
    # Memory that others freed would hide the step's own.
    getattr(ctypes.CDLL(None), 'malloc_trim', int)(0)
    _STATUS.with_name('clear_refs').write_text('5')  # Resets the peak.
    before = _resident_peak()
    step()
    return _resident_peak() - before


def _resident_peak() -> float:
    sizes = dict(re.findall(r'(\w+):\s*(\d+) kB', _STATUS.read_text()))
    return (int(sizes['VmHWM']) - int(sizes['RssFile'])) / 1024


def check_same(name: str, actual: Numbers, expected: Numbers) -> None:
    """Compares in norm: gradients are too small for an absolute tolerance,
    and single entries cancel too much for a relative one.
    """
    for key, value in actual.items():
        other = expected[key]
        error = (value - other).norm() / other.norm()
        if value.shape != other.shape or not error <= _TOLERANCE:
            raise AssertionError(
                f"'{name}' disagrees with ours on '{key}' (relative error "
                f'{float(error):.2g})'
            )
