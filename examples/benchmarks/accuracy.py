"""Runs the commands of docs/results.json and writes the tables of results.md.

Run it from the repository's root, on a quiet machine. With no pattern it only
writes the tables again.
"""

import argparse
import os
import re
import shlex
import statistics
import string
import subprocess
import sys
import time

from machine import describe_machine
from pages import DOCS, fill, markdown, read_json, write_json

from torch_geometric_rec.plot import new_axes, plot_lines

RESULTS, PAGE = DOCS / 'results.json', DOCS / 'results.md'


def run(command: str, seed: int) -> dict:
    """Returns the time, the peak memory and each figure that is printed."""
    script, *args = shlex.split(command)
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, f'examples/{script}', *args, '--seed', str(seed)],
        stdout=subprocess.PIPE,
        text=True,
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f'{command} failed')
    print(f'{command} --seed {seed}: {seconds:.0f} s\n{output}', flush=True)
    figures = {}
    for title, rest in re.findall(r'^(.+?) (\S+: .*)$', output, re.MULTILINE):
        for metric, value in re.findall(r'(\S+): ([\d.]+)', rest):
            figures[f'{title} {metric}'] = float(value)
    return {
        'seed': seed,
        'seconds': round(seconds),
        'peak_mb': round(usage.ru_maxrss / 1024),
        'figures': figures,
    }


def summary(runs: list[dict], figure: str) -> str:
    values = [run['figures'][figure] for run in runs]
    digits = 1 if 'seconds' in figure else 2 if values[0] > 10 else 4
    mean = f'{statistics.mean(values):.{digits}f}'
    if len(values) == 1:
        return mean
    return f'{mean} ± {statistics.stdev(values):.{digits}f}'


def table(entries: list[dict], labels: dict[str, str]) -> str:
    lines = []
    for entry in entries:
        runs = entry.get('runs')
        cost = [f'`{entry["command"]}`', '', '']
        if runs:
            seconds = statistics.median(run['seconds'] for run in runs)
            peak = max(run['peak_mb'] for run in runs)
            long = seconds >= 120
            cost[1] = f'{seconds / 60:.1f} min' if long else f'{seconds:.0f} s'
            cost[1] += f' ({labels[entry["machine"]]})'
            cost[2] = f'{peak / 1024:.1f} GB'
        for row in entry['rows']:
            ours = [summary(runs, f) for f in row['figures']] if runs else []
            cells = [row['name'], ' / '.join(ours) or 'not run']
            cells += [row.get('published', ''), *cost]
            lines.append(cells)
            cost = ['', '', '']
    header = ['Row', 'Measured', 'Published', 'Command', 'Time', 'Memory']
    return markdown(header, lines)


def render(page: str, results: dict[str, list[dict]]) -> str:
    entries = [entry for group in results.values() for entry in group]
    machines = sorted({e['machine'] for e in entries if 'machine' in e})
    labels = dict(zip(machines, string.ascii_uppercase))
    parts = {name: table(group, labels) for name, group in results.items()}
    parts['machine'] = '\n'.join(f'- {a}: {m}.' for m, a in labels.items())
    return fill(page, parts)


def draw(results: dict[str, list[dict]]) -> None:
    """Each of our recipes as a point, beside the curve of PyG's LightGCN."""
    ours = [e for e in results['best-ranking'] if 'runs' in e]
    curves = [e for e in results['stock-lightgcn'] if 'runs' in e]
    colors: dict[str, str] = {}
    for ax, curve in zip(new_axes(1, 2)[0], curves):
        dataset = curve['command'].partition('--dataset ')[2].split()[0]
        for entry in (e for e in ours if dataset in e['command']):
            (run, *_), (row, *_) = entry['runs'], entry['rows']
            point = run['seconds'] / 60, run['figures']['Test Recall@20']
            name = row['name'].partition(', ')[2]
            color = colors.setdefault(name, f'C{len(colors) + 1}')
            ax.plot(*point, '*', ms=13, c=color, label=f'Our {name}')
        points = {
            int(key.split()[1]) / 60: value
            for key, value in curve['runs'][0]['figures'].items()
            if 'Recall' in key
        }
        labels = dict(title=dataset, xlabel='Minutes', ylabel='Test Recall@20')
        plot_lines({"PyG's LightGCN": points}, ax, xlim=(0, None), **labels)
        ax.figure.savefig(DOCS / 'pictures' / 'accuracy_by_time.png', dpi=110)


def read_results() -> dict[str, list[dict]]:
    return read_json(RESULTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'patterns', nargs='*', help='regular expressions for commands to run'
    )
    for pattern in parser.parse_args().patterns:
        for name, entries in read_results().items():
            for position, entry in enumerate(entries):
                if re.search(pattern, entry['command']):
                    runs = [run(entry['command'], s) for s in entry['seeds']]
                    # Read afresh and saved at once: the next run may take long.
                    results = read_results()
                    results[name][position].update(
                        runs=runs, machine=describe_machine()
                    )
                    write_json(RESULTS, results)
    page = render(PAGE.read_text(encoding='utf-8'), read_results())
    PAGE.write_text(page, encoding='utf-8')
    draw(read_results())


if __name__ == '__main__':
    main()
