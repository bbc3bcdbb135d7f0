"""What a command prints: tables, lines, JSON, and the report of a table's fields."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.headers import folded
from workers.cli.options import OutputOptions
from workers.runtime.console import printable


def show(rows: Sequence[Mapping[str, Any]], plain: Iterable[str], output: OutputOptions) -> None:
    """Prints a listing: `rows` as JSON or as a table, or the `plain` lines for a pipe."""
    if output.json:
        show_json(rows)
    elif output.null:
        _write(f"{line}\0" for line in plain)
    elif sys.stdout.isatty():
        _table(rows)
    else:
        # A name with a line break would pass for two, so only --null gives such a name as it is.
        _write(printable(line, keep="\t\N{NO-BREAK SPACE}") + "\n" for line in plain)


def show_json(value: object) -> None:
    """Prints a value as indented JSON."""
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def tell(summary: Mapping[str, Any], sentence: str, output: OutputOptions) -> None:
    """Prints an outcome: the `summary` as JSON, or else the `sentence`."""
    if output.json:
        show_json(summary)
    else:
        click.echo(printable(sentence, keep="\n"))


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 photo" or "1,200 photos"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _write(lines: Iterable[str]) -> None:
    sys.stdout.buffer.writelines(map(os.fsencode, lines))


def _table(rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    names = [name for name in (rows[0] if rows else ()) if any(row[name] not in (None, [], ()) for row in rows)]
    names = [name for name in names if not name.endswith("path") or "image" not in names]
    for name in names:
        numeric = any(isinstance(row[name], int | float) for row in rows)
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(_cell(row[name]))) for name in names))
    Console().print(table if rows else "Nothing found")


def _cell(value: object) -> str:
    match value:
        case None | False:
            return ""
        case True:
            return "yes"
        case float():
            return f"{value:.2f}"
        case list() | tuple():
            return ", ".join(map(_cell, value))
    return str(value)


def check_left_out(leave_out: Collection[str], passed_over: Collection[str]) -> None:
    """Refuses a name that no table has, as a misspelt one would let a private column through."""
    found = set(map(folded, passed_over))
    if missing := [name for name in leave_out if folded(name) not in found]:
        raise InvalidInputError(f"--leave-out: there is no column {missing[0]!r} to leave out; check its name")


def column_lines(types: Mapping[str, str], passed_over: Mapping[str, str]) -> str:
    """The lines to add to a command's summary."""
    lines = [f"Fields: {', '.join(f'{name!r} ({type_})' for name, type_ in types.items())}"] if types else []
    for reason in dict.fromkeys(passed_over.values()):
        names = [repr(name) for name in passed_over if passed_over[name] == reason]
        lines.append(f"Passed over {', '.join(names)}: {reason}")
    return "".join(f"\n{line}" for line in lines)
