"""Times how long a dataset takes to process, and to open again.

The first opening, which downloads the files, is not timed.
"""

import statistics
from functools import partial

from measure import seconds
from options import dataset_parser, open_dataset, positive

parser = dataset_parser(__doc__, 'gowalla')
parser.add_argument('--runs', type=positive, default=5, help='for each median')
args = parser.parse_args()
if args.dataset == 'synthetic':
    parser.error('synthetic data has no files')

open_dataset(args.dataset, args.root)
for name, rebuild in ('Process', True), ('Reopen', False):
    step = partial(open_dataset, args.dataset, args.root, force_reload=rebuild)
    times = [seconds(step) for _ in range(args.runs)]
    print(f'{name}: {statistics.median(times):.3f} s')
