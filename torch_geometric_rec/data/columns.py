"""Decides which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral

from .table import Table

Column = str | int | None

_USERS = 'user customer visitor reviewer member client account'
_ITEMS = 'item movie product book song track artist game anime article video'
_ITEMS += ' business recipe'


def _with_id(nouns: str) -> str:
    return ' '.join(f'{noun}id' for noun in nouns.split())


# Per role, groups of names from the surest down. Two names of one group in a
# header are a tie, which the user must break.
USUAL_NAMES = {
    'user': ['userid', f'{_with_id(_USERS)} uid', f'{_USERS} username'],
    'item': [
        'itemid',
        f'{_with_id(_ITEMS)} iid asin isbn sku stockcode',
        _ITEMS,
    ],
    'rating': [
        'rating ratings',
        'score stars overall starrating bookrating userrating',
        'plays playcount count weight',
    ],
    'time': [
        'timestamp unixreviewtime',
        'datetime ts createdat ratedat eventtime',
        # Beside a date, 'time' may be only the time of day.
        'time date reviewdate invoicedate',
    ],
}


def normalized(name: str) -> str:
    r"""Drops case, spacing, a unit in brackets and RecBole's type."""
    name = re.sub(r':(token|float)(_seq)?$|\([^()]*\)', '', name.strip())
    return re.sub(r'[\W_]', '', name.casefold())


def matches(header: Sequence[str], groups: Sequence[str]) -> list[int]:
    r"""Returns the columns that the first fitting group of names finds."""
    names = list(map(normalized, header))
    for group in map(str.split, groups):
        if found := [i for i, name in enumerate(names) if name in group]:
            return found
    return []


def named(header: Sequence[str], role: str, column: Column) -> list[int]:
    r"""Returns the columns with the given name, or else with a usual one."""
    if not isinstance(column, str):
        return matches(header, USUAL_NAMES[role])
    exact = [i for i, name in enumerate(header) if name == column]
    return exact or matches(header, [normalized(column)])


def find_columns(table: Table, given: Mapping[str, Column]) -> dict[str, int]:
    r"""Returns the position of each role that the table has a column for."""
    found = {
        role: _find(table, role, column)
        for role, column in given.items()
        if column is not None and column is not False
    }
    if len(set(found.values())) < len(found):
        table.fail(f'one column is given for two roles in {dict(given)}')

    open_roles = [role for role, column in given.items() if column is None]
    if table.header is not None:
        for role in open_roles:
            options = named(table.header, role, None)
            if options := [i for i in options if i not in found.values()]:
                found[role] = _only(table, role, options)
    elif table.width > len(given) and not found:
        table.fail(
            f'it has {table.width} columns and no header. Give positions, as '
            f'in user=0, item=1, rating=2'
        )
    elif max(found.get('user', 0), found.get('item', 1)) < 2:
        for i, role in zip(range(table.width), given):
            if role in open_roles and i not in found.values():
                if i < 2 or table.width <= len(given):
                    found[role] = i

    for role in ('user', 'item'):
        if role not in found:
            table.fail(
                f'found no {role} column among {_listed(table)}. Pass {role}= '
                f'with a name or a position, or sep= or skip_rows= if these '
                f'are not the columns'
            )
    return {role: found[role] for role in given if role in found}


def _find(table: Table, role: str, column: str | int) -> int:
    if isinstance(column, str):
        options = named(table.header or [], role, column)
    elif isinstance(column, Integral) and column is not True:
        options = [column] if 0 <= column < table.width else []
        # In pandas, a number is a column's name.
        header = table.header or []
        if str(column) in header and header.index(str(column)) != column:
            table.fail(
                f'{role}={column} is a position, but a column elsewhere has '
                f"that name. Pass the name as text, as in {role}='{column}'"
            )
    else:
        raise TypeError(
            f"'{role}' must be a column's name or position (got {column!r})"
        )
    if not options:
        table.fail(f'{role}={column!r} is not among {_listed(table)}')
    return _only(table, role, options)


def _only(table: Table, role: str, options: list[int]) -> int:
    if len(options) > 1:
        labels = ' and '.join(map(table.label, options))
        table.fail(
            f'the columns {labels} could each be the {role}. Pass {role}= '
            f'with a name or a position'
        )
    return int(options[0])


def _listed(table: Table) -> str:
    if table.header is None:
        return f'its {table.width} unnamed columns'
    return f'the columns {[name[:80] for name in table.header[:30]]}'
