"""Checks of options. Each returns the value that it was given."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


def check_choice(value: Any, choices: Collection, name: str) -> Any:
    # By type too, or pandas' `header=0` would pass for False.
    if not any(isinstance(value, type(c)) and value == c for c in choices):
        raise ValueError(
            f"'{name}' must be one of {', '.join(map(repr, choices))} "
            f'(got {value!r})'
        )
    return value


def check_rate(p: float, name: str = 'dropout') -> float:
    if not 0 <= p < 1:
        raise ValueError(f"'{name}' must lie in [0, 1) (got {p})")
    return p


def check_count(value: Any, name: str, minimum: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(
            f"'{name}' must be an integer of at least {minimum} (got {value!r})"
        )
    return int(value)


def check_positive(value: Any, name: str) -> int:
    return check_count(value, name, minimum=1)
