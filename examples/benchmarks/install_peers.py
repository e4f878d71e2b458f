"""Installs RecBole and Cornac from PyPI, each into an environment of its own.

Their pins conflict with each other's and with ours. Pass the same folder to
`speed.py --peers`.
"""

import argparse
import pathlib
import subprocess
import venv
from importlib.metadata import version

# The same torch on both sides, so that only the libraries differ.
TORCH = f'torch=={version("torch").split("+")[0]}'
# The arguments of each call of pip. RecBole's own list would bring in Ray.
PEERS = {
    'recbole': [
        f'{TORCH} numpy<2 scipy<1.13 pandas<3 scikit-learn pyyaml tqdm psutil '
        'colorlog==4.7.2 colorama==0.4.4 tensorboard texttable tabulate',
        '--no-deps recbole==1.2.1',
    ],
    'cornac': [f'{TORCH} cornac==3.0.1 dgl==1.1.3'],
}


def python_of(folder: pathlib.Path, peer: str) -> pathlib.Path:
    return folder.absolute() / peer / 'bin' / 'python'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=pathlib.Path)
    folder = parser.parse_args().folder
    for peer, calls in PEERS.items():
        venv.create(folder / peer, with_pip=True, symlinks=True)
        pip = [python_of(folder, peer), '-I', '-m', 'pip', 'install', '--quiet']
        for call in calls:
            subprocess.run([*pip, '--no-compile', *call.split()], check=True)


if __name__ == '__main__':
    main()
