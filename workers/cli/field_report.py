"""What `embed` and `import` say of a table's columns, so that none is dropped in silence."""

from collections.abc import Collection, Mapping

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.headers import folded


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
