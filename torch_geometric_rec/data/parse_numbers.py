"""Reads a column of numbers, with a decimal point or a decimal comma."""

import numpy as np

from .table import Table

_NONE, _POINT, _COMMA, _POINT_OR_GROUP, _COMMA_OR_GROUP = range(5)


class NumberParser:
    r"""Returns float32 values, with NaN for a cell that is no number."""

    def __init__(self, table: Table, column: int, decimal: str | None) -> None:
        self.table, self.column = table, column
        cell = f'c{column}'
        if decimal is not None:
            group = ',' if decimal == '.' else '.'
            grouped = rf'-?[1-9]\d?\d?([{group}]\d\d\d)+([{decimal}]\d*)?'
            cell = f"""CASE WHEN NOT contains({cell}, '{group}') THEN {cell}
                WHEN regexp_full_match(trim({cell}), '{grouped}')
                THEN replace({cell}, '{group}', '') END"""
        self.sql = [
            f"""coalesce(TRY_CAST(replace({cell}, ',', '.') AS DOUBLE),
                CASE lower({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END,
                'NaN'::DOUBLE)"""
        ]
        if decimal is None:
            self.sql.append(f"""(CASE
                WHEN contains({cell}, '.') THEN {_POINT}
                WHEN contains({cell}, ',') THEN {_COMMA} ELSE {_NONE} END + CASE
                WHEN strlen({cell}) > 4 AND regexp_full_match(
                    {cell}, '\\s*-?[1-9]\\d?\\d?[.,]\\d\\d\\d\\s*')
                THEN 2 ELSE 0 END)::TINYINT""")

    def parse(self, *arrays: np.ndarray) -> np.ndarray:
        with np.errstate(over='ignore'):
            values = arrays[0].astype(np.float32)
        values[np.isinf(values)] = np.nan
        if len(arrays) > 1:
            self._check_marks(np.where(np.isnan(values), _NONE, arrays[1]))
        return values

    def _check_marks(self, marks: np.ndarray) -> None:
        r"""Refuses a '1,234' that no other cell explains."""
        has_point, has_comma = _POINT in marks, _COMMA in marks
        unclear = (marks == _COMMA) & has_point
        if not has_comma:
            unclear |= marks == _COMMA_OR_GROUP
        european = self.table.is_european or has_comma
        if european and not has_point:
            unclear |= marks == _POINT_OR_GROUP
        self.table.check(
            unclear,
            self.column,
            "leaves the decimal mark unclear. Pass decimal='.' or decimal=','",
        )
