"""Runs a step for each line of the standard input. A peer's script imports
this first, so that the library loads with the network shut off.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable

import torch
from measure import Step, peak_mb


def refuse_network(event: str, args: tuple) -> None:
    if event in ('socket.connect', 'socket.getaddrinfo', 'socket.sendto'):
        raise RuntimeError(f'A benchmark must not use the network ({event})')


sys.addaudithook(refuse_network)
warnings.simplefilter('ignore')
# The library's own prints must not mix with the answers.
_answers = os.fdopen(os.dup(1), 'w')
os.dup2(2, 1)


def serve(**jobs: Callable[..., Step]) -> None:
    steps: dict[str, Step] = {}
    for line in sys.stdin:
        settings, peak = json.loads(line)
        key = json.dumps(settings)
        if key not in steps:
            steps[key] = jobs[settings.pop('job')](**settings)
        answer = None
        if peak:
            answer = peak_mb(steps[key], torch.device('cpu'))
        else:
            steps[key]()
        print(json.dumps(answer), file=_answers, flush=True)
