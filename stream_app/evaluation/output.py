"""The files that an evaluation leaves in its folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TextIO

import jinja2

from stream_app.core.errors import InvalidInputError
from stream_app.evaluation.findings import PRODUCT, Cell, Report, shown
from stream_app.transfer.tables.spreadsheet import write_csv

REPORT = "report.html"
RESULTS = "results.csv"


def save_report(report: Report, folder: Path) -> None:
    figures = (
        (finding.title, row, column, cell)
        for finding in report.findings
        if finding.table
        for row, cells in finding.table.rows.items()
        for column, cell in zip(finding.table.columns[1:], cells, strict=True)
        if cell is not None
    )
    save_table(folder / RESULTS, ("experiment", "row", "column", "value"), figures)
    page = html(report)
    with _writing(folder / REPORT, "utf-8") as file:
        file.write(page)


def save_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with _writing(path, "utf-8-sig") as file:
        write_csv(file, header, rows)


def html(report: Report) -> str:
    # Fine-tuning imports this module too, and does not have the `plots` extra.
    from stream_app.evaluation.plots import draw, palette

    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    template = pages.from_string(files("stream_app.evaluation").joinpath(REPORT).read_text("utf-8"))
    colours = palette(plot for finding in report.findings for plot in finding.plots)
    return template.render(report=report, draw=partial(draw, colours=colours), shown=shown, product=PRODUCT)


@contextmanager
def _writing(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}; choose another --out") from error
