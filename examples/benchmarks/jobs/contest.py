"""Checks that a job's contestants agree, then times them."""

import argparse
from collections.abc import Callable, Sequence
from typing import NamedTuple

from measure import Numbers, Step, check_same, medians_in_turn, peak_mb
from options import open_dataset
from stock.graphs import is_missing
from torch_geometric.data import HeteroData

from torch_geometric_rec.datasets import SyntheticRatings

OWN_LOOP, RECIPE = 'Own loop', 'Recipe'


class Runner(NamedTuple):
    """A step to time, with the numbers to check before any step has run.

    ``adopt`` puts our numbers into this runner's layout. ``peak_mb`` is for
    steps that run in another process.
    """

    step: Step
    numbers: Callable[[], Numbers] | None = None
    adopt: Callable[[Numbers], Numbers] = dict
    peak_mb: Callable[[], float | None] | None = None


class Entry(NamedTuple):
    """A contestant, built only if it takes part.

    Its ``kind`` is "ours", "baseline", "peer", "floor" (these add up),
    "bound" (the fastest of these is the floor) or "optimizer". A baseline has
    the ``target`` ratio of its time to ours, and a bound that of ours to its.
    """

    name: str
    kind: str
    build: Callable[[], Runner]
    target: float | None = None
    form: str = 'edge_index'


def load(name: str, args: argparse.Namespace) -> HeteroData:
    if args.quick:
        return SyntheticRatings(150, 140, 2000)[0].to(args.device)
    return open_dataset(name, args.root).to(args.device)


def reason_to_skip(entry: Entry, args: argparse.Namespace) -> str | None:
    if entry.kind == 'peer' and args.peers is None:
        return 'needs --peers'
    if entry.kind == 'peer' and args.device.type != 'cpu':
        return 'the peers are set up for CPUs'
    return 'needs torch-sparse' if is_missing(entry.form) else None


def hold(entries: Sequence[Entry], args: argparse.Namespace) -> list[dict]:
    """A row per entry. The first entry is the reference for the check."""
    rows, runners = {}, {}
    for entry in entries:
        if args.only_ours and entry.kind in ('baseline', 'peer'):
            continue
        rows[entry.name] = dict(
            name=entry.name, kind=entry.kind, target=entry.target
        )
        if reason := reason_to_skip(entry, args):
            rows[entry.name]['skipped'] = reason
        else:
            runners[entry.name] = entry.build()

    (_, reference), *others = runners.items()
    expected = reference.numbers()
    for name, runner in others:
        if runner.numbers is not None:
            check_same(name, runner.numbers(), runner.adopt(expected))
            rows[name]['checked'] = True
    for name, runner in runners.items():  # This is also the warm-up.
        rows[name]['peak_mb'] = (
            runner.peak_mb()
            if runner.peak_mb
            else peak_mb(runner.step, args.device)
        )
    steps = {name: runner.step for name, runner in runners.items()}
    for name, ms in medians_in_turn(steps, args.repeats, args.budget).items():
        rows[name]['value'] = ms
    return list(rows.values())
