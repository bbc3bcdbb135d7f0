"""What every format of table yields."""

from typing import Any, NamedTuple


class Row(NamedTuple):
    """A row with one value for each wanted column. `line` counts from 1, as an editor or a spreadsheet does."""

    line: int
    values: list[Any]


class BadRow(NamedTuple):
    line: int
    cause: str


class UnratedRow(BadRow):
    """A row whose rating is empty. It is of no use but no error, so `checked` only counts it."""
