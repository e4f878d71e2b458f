"""Times our models beside stock PyG, RecBole and Cornac, and their floors.

Each hand-written baseline must first give our loss and gradients. The figures
go to speed.json, job by job, and from there into speed.md and its chart. Run
it on a quiet machine; OMP_NUM_THREADS sets the threads of every contestant.
"""

import argparse
import pathlib

import options
from install_peers import PEERS, python_of
from jobs import memory, ranking, rating, report
from jobs.contest import hold
from jobs.peer import close_peers
from pages import columns, merge_json

TIMED = {
    'lightgcn': ('LightGCN step, Gowalla', ranking.lightgcn),
    'lr-gccf': ('LR-GCCF step, Gowalla', ranking.lr_gccf),
    'ngcf': ('NGCF step, Gowalla', ranking.ngcf),
    'gc-mc': ('GC-MC epoch, ML-100K', rating.gcmc),
    'igmc': ('IGMC step with extraction, ML-100K', rating.igmc),
    'sgnn': ('SGNN step, Amazon', ranking.sgnn),
    'top-k': ('Top 20 with metrics, Gowalla', ranking.top_k),
}
SIZED = {f'{model}-memory': model for model in memory.MODELS}


def parse_args() -> argparse.Namespace:
    parser = options.new_parser(__doc__, budget=3.0)
    add = parser.add_argument
    add('--jobs', nargs='+', choices=[*TIMED, 'memory', *SIZED])
    add('--peers', type=pathlib.Path, help='the folder of install_peers.py')
    add('--quick', action='store_true', help='tiny data, to see that it works')
    args = parser.parse_args()
    if args.peers and not all(python_of(args.peers, p).exists() for p in PEERS):
        parser.error(f'run install_peers.py {args.peers} first')
    if args.quick:
        args.repeats, args.budget = 1, 0.0
    names = args.jobs or [*TIMED, 'lightgcn-memory' if args.quick else 'memory']
    args.jobs = [j for n in names for j in (SIZED if n == 'memory' else [n])]
    return args


def run(name: str, args: argparse.Namespace) -> dict:
    if name in TIMED:
        title, entries = TIMED[name]
        return {'title': title, 'unit': 'ms', 'rows': hold(entries(args), args)}
    model = SIZED[name]
    rows = memory.compare(model, args)
    return {
        'title': f'Peak memory: {TIMED[model][0]}',
        'unit': 'MB',
        'rows': rows,
    }


def main() -> None:
    args = parse_args()
    if args.render:
        return report.render(args.out)
    machine = options.start(args)
    try:
        for name in args.jobs:
            job = {**run(name, args), 'machine': machine}
            job['title'] = options.on_device(job['title'], args.device)
            header = [job['title'], *report.HEADER[1:]]
            print(f'\n{columns([header, *report.lines(job)])}', flush=True)
            if options.stores(args, args.quick):
                key = options.on_device(name, args.device)
                merge_json(args.out / 'speed.json', {key: job})
    finally:
        close_peers()
    if options.stores(args, args.quick):
        report.render(args.out)


if __name__ == '__main__':
    main()
