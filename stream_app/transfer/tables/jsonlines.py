"""Rows of JSON Lines: one object to a line."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, Row
from stream_app.transfer.tables.headers import HEADER_SEARCH_ROWS, ColumnFinder
from stream_app.transfer.tables.text import read_lines

# Pairs, since a dict would hide the first of two equal keys.
_decode = json.JSONDecoder(object_pairs_hook=tuple).decode


def read_json_lines(path: Path, finder: ColumnFinder, encoding: str | None) -> Iterator[Row | BadRow]:
    positions_of = lru_cache(maxsize=256)(finder.positions)
    is_whole = lru_cache(maxsize=256)(finder.is_header)
    first_positions: list[int | None] = []
    with closing(read_lines(path, encoding)) as lines:
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        usual_keys = _first_whole_keys(head, finder)
        for line, text in enumerate(chain(head, lines), 1):
            if text.isspace():
                continue
            try:
                keys, values = _keys_and_values(text)
                if not is_whole(keys):
                    # R leaves out the key of a missing value.
                    lacking = tuple(key for key in usual_keys if key not in keys)
                    keys += lacking
                    values += [None] * len(lacking)
                positions = positions_of(keys)
            except InvalidInputError as error:
                if not first_positions:
                    raise InvalidInputError(f"line {line}: {error}") from None
                yield BadRow(line, str(error))
                continue
            first_positions = first_positions or positions
            cells = finder.pick(positions, values, keys)
            # A key that the first object has and this one lacks is an empty cell, and gets no default.
            for column, position in enumerate(positions):
                if position is None and first_positions[column] is not None:
                    cells[column] = None
            yield Row(line, cells)
    if not first_positions:
        raise InvalidInputError("it is empty; save it again with one object to a line")


def _first_whole_keys(head: list[str], finder: ColumnFinder) -> tuple[str, ...]:
    for text in head:
        with suppress(InvalidInputError):
            keys, _ = _keys_and_values(text)
            if finder.is_header(keys):
                return keys
    return ()


def _keys_and_values(text: str) -> tuple[tuple[str, ...], list[object]]:
    try:
        pairs = _decode(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple):
        raise InvalidInputError("it is not a whole JSON object; write one object to a line, with no array around them")
    return tuple(key for key, _ in pairs), [value for _, value in pairs]
