"""Times how long a dataset takes to process, and to open again.

The first opening, which downloads the files, is not timed.
"""

import argparse
import statistics
import time

from torch_geometric_rec.datasets import DATASET_NAMES, get_dataset

downloaded = [name for name in DATASET_NAMES if name != 'synthetic']
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--dataset', default='gowalla', choices=downloaded)
parser.add_argument('--root', default='data')
parser.add_argument('--runs', type=int, default=5)
args = parser.parse_args()


def median_seconds(force_reload):
    times = []
    for _ in range(args.runs):
        start = time.perf_counter()
        get_dataset(args.dataset, args.root, force_reload=force_reload)[0]
        times.append(time.perf_counter() - start)
    return statistics.median(times)


print(get_dataset(args.dataset, args.root))
print(f'Process: {median_seconds(force_reload=True):.3f} s')
print(f'Reopen: {median_seconds(force_reload=False):.3f} s')
