"""A command's answer: JSON if asked, a table on a terminal, and plain lines for a pipe."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from workers.runtime.console import printable


def show(rows: Sequence[Mapping[str, Any]], plain: Iterable[str], form: Mapping[str, Any]) -> None:
    """`form` holds the options `json` and `null`."""
    if form["json"]:
        show_json(rows)
    elif sys.stdout.isatty() and not form["null"]:
        _table(rows)
    else:
        # A name with a line break would pass for two, so only --null gives such a name as it is.
        lines = (f"{line}\0" if form["null"] else printable(line, keep="\t\N{NO-BREAK SPACE}") + "\n" for line in plain)
        sys.stdout.buffer.writelines(map(os.fsencode, lines))


def show_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def tell(summary: Mapping[str, Any], sentence: str, form: Mapping[str, Any]) -> None:
    if form["json"]:
        show_json(summary)
    else:
        click.echo(printable(sentence, keep="\n"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _table(rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    names = [name for name in (rows[0] if rows else ()) if any(row[name] not in (None, []) for row in rows)]
    names = [name for name in names if name != "path" or "image" not in names]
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
        case list():
            return ", ".join(map(_cell, value))
    return str(value)
