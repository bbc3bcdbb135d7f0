"""The findings of experiments, in a form that the terminal, the table file and the report all show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stream_app.core.arrays import Floats

PRODUCT = "Eyeful"

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    """A table of results.

    `rows` maps the first column's entry to the others. A figure that was not measured is None.
    """

    columns: Sequence[str]
    rows: Mapping[str, Sequence[Cell]]

    @property
    def worded(self) -> set[int]:
        """The positions of the columns that hold words, not figures."""
        return {0} | {at for row in self.rows.values() for at, cell in enumerate(row, 1) if isinstance(cell, str)}


@dataclass(frozen=True)
class Lines:
    """A curve for each series, with a value for each of `x`. Names in `x` are spaced evenly."""

    x_label: str
    y_label: str
    x: Sequence[int] | Sequence[str]
    series: Mapping[str, Sequence[float] | Floats]


@dataclass(frozen=True)
class Dots:
    """A row for each name, with a value and the half-width of its error bar. A line marks the `reference`."""

    label: str
    values: Mapping[str, tuple[float, float]]
    reference: float | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One experiment: how it was run, and its result. One that the data cannot support says only why."""

    title: str
    method: str
    result: str = ""
    table: Table | None = None
    plots: Sequence[Lines | Dots] = ()


@dataclass(frozen=True, kw_only=True)
class Report:
    """The findings of one evaluation, with its setup."""

    title: str
    setup: Mapping[str, str]
    findings: Sequence[Finding]
    paper: str = ""


def shown(cell: Cell) -> str:
    """
    >>> [shown(cell) for cell in (0.91237, 1200, "K", None)]
    ['0.912', '1,200', 'K', '-']
    """
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else cell or "-"


def standing(figures: Mapping[str, float], best: Callable[..., str]) -> str:
    """The product's figure beside that of its strongest rival. `best` is `min` or `max`.

    >>> standing({"Eyeful": 0.9, "Single": 1.0, "User": 0.8}, min)
    '0.900, behind User at 0.800'
    """
    rival = best((name for name in figures if name != PRODUCT), key=figures.get)
    ours = shown(figures[PRODUCT])
    theirs = shown(figures[rival])
    place = "ahead of" if best(PRODUCT, rival, key=figures.get) == PRODUCT else "behind"
    return f"{ours}, {'level with' if ours == theirs else place} {rival} at {theirs}"


def as_text(finding: Finding) -> str:
    """The title, the result and the table, in Markdown that also lines up in a terminal."""
    text = f"## {finding.title}\n\n{finding.result or 'Not run. ' + finding.method}\n"
    table = finding.table
    if not table:
        return text
    rows = [table.columns, *([name, *map(shown, cells)] for name, cells in table.rows.items())]
    rows = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    worded = table.worded
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        cells = (cell.ljust(widths[at]) if at in worded else cell.rjust(widths[at]) for at, cell in enumerate(row))
        text += f"\n| {' | '.join(cells)} |"
    return text + "\n"


def _printable(cell: str) -> str:
    """A label from someone's file must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in cell).replace("|", r"\|")
