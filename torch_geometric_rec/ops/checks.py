"""Checks of options. Each returns the value that it was given."""

from collections.abc import Collection
from typing import Any


def check_choice(value: Any, choices: Collection, name: str) -> Any:
    # By type too, or pandas' `header=0` would pass for False.
    if not any(isinstance(value, type(c)) and value == c for c in choices):
        raise ValueError(
            f"'{name}' must be one of {', '.join(map(repr, choices))} "
            f'(got {value!r})'
        )
    return value


def check_positive(value: int, name: str) -> int:
    if value < 1:
        raise ValueError(f"'{name}' must be at least 1 (got {value})")
    return value


def check_rate(p: float, name: str = 'dropout') -> float:
    if not 0 <= p < 1:
        raise ValueError(f"'{name}' must lie in [0, 1) (got {p})")
    return p


def check_count(value: int, name: str) -> int:
    if value < 0:
        raise ValueError(f"'{name}' must not be negative (got {value})")
    return value
