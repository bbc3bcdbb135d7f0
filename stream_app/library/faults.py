"""The message for JSON that does not fit its type. msgspec's own names neither a dict's key nor the valid values."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import inspect

_STEP = re.compile(r"\.(\w+)|\[(\d+|\.\.\.)\]")


def described(error: msgspec.ValidationError, text: str | bytes, shape: Any, whole: str = "body") -> str:
    """The place of a fault, its cause, and what would be valid there. `whole` names the text itself.

    >>> try:
    ...     msgspec.json.decode(text := '{"a": 1, "b": []}', type=(shape := dict[str, int]))
    ... except msgspec.ValidationError as error:
    ...     described(error, text, shape)
    'b: Expected `int`, got `array`; see /docs'
    """
    fault, _, place = str(error).partition(" - at `$")
    place = place.rstrip("`")
    steps = [name or index for name, index in _STEP.findall(place)]
    if "..." in steps:
        with suppress(msgspec.DecodeError, RecursionError, LookupError, StopIteration):
            key = _bad_key(msgspec.json.decode(text), steps[: steps.index("...")], shape)
            place = place.replace("[...]", f".{key[:100]}", 1)
    valid = _valid(inspect.type_info(shape), steps) if "enum" in fault or "unknown field" in fault else []
    remedy = f"use {', '.join(valid)}" if valid else "see /docs"
    return f"{place.lstrip('.') or whole}: {fault}; {remedy}"


def _bad_key(body: Any, steps: list[str], shape: Any) -> str:
    """The first key of the dict at `steps` that fails by itself. It cuts the `body` down to try each."""
    inner = body
    for step in steps:
        if step.isdigit():
            inner[:] = [inner[int(step)]]
        inner = inner[0 if step.isdigit() else step]

    def fails(item: tuple[str, Any]) -> bool:
        inner.clear()
        inner.update([item])
        try:
            msgspec.convert(body, shape)
        except msgspec.ValidationError as error:
            return "[...]" in str(error)
        return False

    return str(next(filter(fails, list(inner.items())[:1000]))[0])


def _valid(info: inspect.Type, steps: list[str]) -> list[str]:
    """The values of the enumeration at `steps`, or the names of the object's fields."""
    match info:
        case inspect.Metadata():
            return _valid(info.type, steps)
        case inspect.UnionType():
            return [*dict.fromkeys(value for each in info.types for value in _valid(each, steps))]
        case inspect.ListType() if steps:
            return _valid(info.item_type, steps[1:])
        case inspect.StructType() if steps:
            return [value for each in info.fields if each.name == steps[0] for value in _valid(each.type, steps[1:])]
        case inspect.StructType():
            return [each.encode_name for each in info.fields]
        case inspect.LiteralType():
            return list(map(str, info.values))
    return []
