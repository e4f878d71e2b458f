"""Decorators that fit kernels to Numba and to ``torch.compile``."""

import functools
from collections.abc import Callable
from typing import Any

import torch


def numba_kernel(function: Callable) -> Callable:
    """Compiles on the first call, so that importing stays cheap."""

    @functools.cache
    def compiled() -> Callable:
        import numba

        # Serial: Numba's thread pool resets torch's, and breaks forked workers.
        return numba.njit(function, nogil=True, cache=True)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return compiled()(*args)

    return call


def opaque(fake: Callable) -> Callable[[Callable], Callable]:
    """Shows a function to ``torch.compile`` as one operator whose output
    shapes come from ``fake``. Eager calls skip the dispatcher's overhead.
    """

    def decorate(function: Callable) -> Callable:
        name = f'torch_geometric_rec::{function.__name__}'
        operator = torch.library.custom_op(name, function, mutates_args=())
        operator.register_fake(fake)

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            if torch.compiler.is_compiling():
                return operator(*args)
            return function(*args)

        return call

    return decorate
