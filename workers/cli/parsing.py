"""Parsers for the values of options."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from stream_app.core.scale import Scale


class Folder(click.Path):
    """A path to a folder. It expands `~`, which no shell has done for a value from `make` or from the environment."""

    def __init__(self, *, exists: bool) -> None:
        super().__init__(exists=exists, file_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty; give a folder", param, ctx)
        return super().convert(Path(value).expanduser(), param, ctx)


def parse_scale(_: click.Context, __: click.Parameter, text: str | None) -> "Scale | None":
    """A rating scale, from LOW:HIGH or `likes`."""
    if text is None:
        return None
    from stream_app.core.scale import Scale

    try:
        return Scale.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def parse_duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """The seconds in a duration such as 30d."""
    if text is None:
        return None
    parts = re.fullmatch(r"([1-9]\d{0,5})([smhd])", text)
    if not parts:
        raise click.BadParameter("give a number with s, m, h or d, such as 30d")
    return int(parts[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[parts[2]]


def parse_date(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """A year, a month, a day or a moment, as `where` takes it."""
    from stream_app.core.fields import period

    if text is not None and period(text) is None:
        raise click.BadParameter("write it as 2024, 2024-06, 2024-06-30 or 2024-06-30T18:00")
    return text


def parse_stars(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any] | None:
    """The condition on a rating, from LOW, LOW:HIGH or `none`."""
    if text is None:
        return None
    if text == "none":
        return {"$exists": False}
    parts = re.fullmatch(r"(-?\d{1,9}(?:\.\d+)?)(?::(-?\d{1,9}(?:\.\d+)?))?", text)
    if not parts or float(parts[1]) > float(parts[2] or "inf"):
        raise click.BadParameter("write 4 for four stars or more, 2:3 for a range, 5:5 for just five, or none")
    return {"$gte": float(parts[1])} | ({"$lte": float(parts[2])} if parts[2] else {})


def parse_where(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any] | None:
    """A `where`, from its JSON."""
    if text is None:
        return None
    from stream_app.core import conditions
    from stream_app.core.errors import InvalidInputError

    try:
        where = conditions.from_json(text)
        if where:
            conditions.parse(where)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from error
    return where


def parse_pairs(_: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """A mapping, from a repeated option of the form NAME=VALUE."""
    pairs = {name: value for name, _, value in (text.partition("=") for text in texts)}
    if len(pairs) < len(texts) or not all([*pairs, *pairs.values()]):
        raise click.BadParameter(f"write each as {parameter.metavar}, with a name of its own")
    return pairs


def parse_exclusions(_: click.Context, __: click.Parameter, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Patterns of what to leave out. One that is a path from the working folder is made a whole path."""
    if not all(pattern.strip("./") for pattern in patterns):
        raise click.BadParameter("give a name, a path or a pattern, such as Private or '*.png'")
    paths = [Path(pattern).expanduser() for pattern in patterns]
    return tuple(
        str(
            path.parent.resolve() / path.name if path.is_absolute() or (len(path.parts) > 1 and path.exists()) else path
        )
        for path in paths
    )


def parse_namespace(_: click.Context, __: click.Parameter, name: str) -> str:
    """A namespace that is safe in Redis keys and Kafka topics."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise click.BadParameter("use up to 100 letters, digits, - and _, as it names Redis keys and Kafka topics")
    return name
