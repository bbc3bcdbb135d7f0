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


def parse_pairs(_: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """A mapping, from a repeated option of the form NAME=VALUE."""
    pairs = {name: value for name, _, value in (text.partition("=") for text in texts)}
    if len(pairs) < len(texts) or not all([*pairs, *pairs.values()]):
        raise click.BadParameter(f"write each as {parameter.metavar}, with a name of its own")
    return pairs


def parse_namespace(_: click.Context, __: click.Parameter, name: str) -> str:
    """A namespace that is safe in Redis keys and Kafka topics."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise click.BadParameter("use up to 100 letters, digits, - and _, as it names Redis keys and Kafka topics")
    return name
