"""Measures `read_interactions` on synthetic CSV files with string ids.

Each file is read in a fresh process, whose peak memory includes the imports.
Needs Linux or macOS.
"""

import argparse
import tempfile
import time
from pathlib import Path

import duckdb
from process import in_fresh_process, peak_bytes


def write(path, num_rows):
    """A user per 10 rows and an item per 100, drawn at random."""
    duckdb.execute('SET enable_progress_bar = false')
    duckdb.sql(f"""
        SELECT
            'U' || upper(md5((hash(i, 0) % {num_rows // 10})::VARCHAR))[:13]
                AS user_id,
            'B' || upper(md5((hash(i, 1) % {num_rows // 100})::VARCHAR))[:9]
                AS item_id,
            (hash(i, 2) % 10 + 1) / 2 AS rating,
            1500000000 + hash(i, 3) % 100000000 AS timestamp
        FROM range({num_rows}) AS rows(i)
    """).write_csv(str(path))


def read(path):
    from torch_geometric_rec import read_interactions

    # A tiny file first, so that imports do not flatter the ratio of times.
    tiny = path.with_name('tiny.csv')
    tiny.write_text('user,item\na,b\n')
    read_interactions(tiny, verbose=False)

    start = time.perf_counter()
    data = read_interactions(path, verbose=False)
    seconds = time.perf_counter() - start
    return seconds, peak_bytes(), data['rates'].num_edges


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rows', type=int, default=10_000_000)
    args = parser.parse_args()

    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / 'ratings.csv'
        for num_rows in (args.rows // 10, args.rows):
            in_fresh_process(write, path, num_rows)
            seconds, peak, num_edges = in_fresh_process(read, path)
            times.append(seconds)
            print(
                f'{num_rows:,} rows ({path.stat().st_size / 1e6:.0f} MB): '
                f'{num_edges:,} edges in {seconds:.2f} s, '
                f'peak memory {peak / 1e9:.2f} GB'
            )
    print(f'Ten times the rows: {times[1] / times[0]:.1f} times the time')


if __name__ == '__main__':
    main()
