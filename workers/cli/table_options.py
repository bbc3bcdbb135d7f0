"""Which of the options for tables have an effect on a file."""

from collections.abc import Collection
from itertools import chain
from pathlib import Path

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.ratings import RatingRow, read_feedback
from stream_app.transfer.tables.reading import PARQUET, checked, is_typed
from workers.cli.options import TableOptions
from workers.cli.unused_options import unused

_PURPOSES = {
    "columns": "a table",
    "header": "delimited text or a workbook",
    "encoding": "a text file",
    "sheet": "a workbook",
    "wide": "a table of ratings",
    "decimal": "ratings, or fields in delimited text",
    "dates": "a column of times, or fields in delimited text",
    "user": "ratings or interactions that name no users",
    "from_scale": "a table of ratings",
}
_NO_USER = "\0"  # what the rows of a table without users are read with


def refuse_other_options(applying: Collection[str], *files: Path) -> None:
    """Refuses the options for tables, other than those `applying` to the files."""
    for name, purpose in _PURPOSES.items():
        if name not in applying:
            unused([name], f"on {' or '.join(map(str, files))}, as it is for {purpose}")


def format_options(file: Path) -> set[str]:
    """The options that apply to any table in this file's format."""
    if file.suffix.lower() in PARQUET:
        return {"columns"}
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        return {"columns", "header", "sheet"}
    return {"columns", "encoding"} if is_typed(file) else {"columns", "encoding", "header"}


def field_options(file: Path) -> set[str]:
    """The options that apply to a table of tags and fields."""
    return format_options(file) | (set() if is_typed(file) else {"decimal", "dates"})


def feedback_options(file: Path, table: TableOptions) -> set[str]:
    """The options that apply to a table of ratings or interactions, given the columns that it has."""
    rows = checked(read_feedback(file, table.columns, user=_NO_USER, **table.reading()), file, lambda _: None)
    try:
        first = next(rows)
        applies = {
            "user": first.user == _NO_USER,
            "from_scale": isinstance(first, RatingRow),
            "decimal": isinstance(first, RatingRow),
            "dates": bool(table.dates) and any(row.time is not None for row in chain([first], rows)),
        }
    except (InvalidInputError, StopIteration):  # The command's own reading tells what is wrong.
        applies = dict.fromkeys(["user", "from_scale", "decimal", "dates"], True)
    return format_options(file) | {"wide"} | {name for name in applies if applies[name]}
