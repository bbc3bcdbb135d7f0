"""The type of a column that is to be a field: the first that every one of its cells can be read as."""

import ast
import json
import math
import re
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.fields import LARGEST_INTEGER, Value, moment
from stream_app.library.validation import LONGEST_TEXT
from stream_app.transfer.tables.cells import ColumnScan, SpoiltCell, is_missing, shown, to_text
from stream_app.transfer.tables.numbers import DecimalMark, value_by_mark
from stream_app.transfer.tables.times import Dates, TimeParser

LONGEST_LIST = 100
LONGEST_ITEM = 200

# Each way to read a cell, in order of preference, with the type that it gives.
_WAYS = {
    "boolean": "boolean",
    "point": "number",
    "comma": "number",
    "date": "date",
    "written list": "list",
    "text": "text",
    "list": "list",
}
# What would not survive as a number: a postcode, a telephone number, a long serial number, or a code such as 12E4.
_CODE = re.compile(r"-?0\d.*|\+.*|-?\d{16,}|\d+[eE]\d+")
_SPELT_DATE = re.compile(r"(?=.*\b\d{4}\b)(?![\d ]*[.,]?\d*$).{8,40}")
# Plain spaces also group telephone numbers, so those count only before a fraction.
_SPACED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(([\xa0\u202f]\d{3})+([.,]\d+)?|( \d{3})+[.,]\d+)")
_BOOLEANS = {"true": True, "false": False}


class FieldColumn:
    """One column. Show it every cell with `see`, `settle` it, and then `read` them.

    Texts are taken for another type only in a file that `is_typed` by nothing but its spelling, as CSV is.
    """

    def __init__(self, *, is_typed: bool, decimal: DecimalMark | None) -> None:
        self.type = "empty"
        self.doubt = ""
        self.fault = ""
        self._is_typed = is_typed
        self._ways = [way for way in _WAYS if _WAYS[way] != "number" or is_typed or decimal in (None, way)]
        self._way = "text"
        self._is_filled = False
        self._has_only_gaps = True
        self._unclear_number: object = None
        self._has_numbers = False
        self._no_number: object = None
        self._may_be_dates = not is_typed
        self._times: TimeParser | None = None

    def see(self, cell: object) -> None:
        if _is_empty(cell) or isinstance(cell, SpoiltCell) or self.fault:
            return
        self._is_filled = True
        if isinstance(cell, str) and is_missing(cell):
            return
        self._has_only_gaps = False
        readings = self._readings(cell)
        self._ways = [way for way in self._ways if way in readings]
        self._may_be_dates = self._may_be_dates and bool(_SPELT_DATE.fullmatch(str(cell)))
        if readings.keys() & {"point", "comma"}:
            self._has_numbers = True
        elif self._no_number is None:
            self._no_number = cell
        if "," in str(cell) and readings.get("point") != readings.get("comma"):
            self._unclear_number = cell
        if not self._ways:
            self.fault = (
                f"{shown(cell)} is not a number, a boolean, a date, a text of up to {LONGEST_TEXT:,} characters "
                f"or a list of up to {LONGEST_LIST} short texts"
            )

    def settle(self, scan: ColumnScan, dates: Dates | None) -> None:
        if self.fault or not self._is_filled:
            return
        self._way = "text" if self._has_only_gaps else self._ways[0]
        if self._unclear_number and {"point", "comma"} <= set(self._ways):
            self._way = "text"
            self.doubt = f"{self._unclear_number} can be read two ways; pass --decimal comma or --decimal point"
        elif self._way == "text" and self._has_numbers and self._no_number is not None:
            self.doubt = f"{shown(self._no_number)} is not a plain number"
        self.type = _WAYS[self._way]
        if self._way == "text" and self._may_be_dates and not self._has_only_gaps:
            self._try_dates(scan, dates)

    def read(self, cell: object) -> Value | None:
        """The cell's value. A ValueError's message follows the column's name."""
        if _is_empty(cell) or (self.type != "text" and isinstance(cell, str) and is_missing(cell)):
            return None
        if isinstance(cell, SpoiltCell):
            return to_text(cell)  # It raises the error.
        if self._times:
            return clock.to_datetime(self._times(cell) or 0).isoformat().removesuffix("T00:00:00+00:00")
        return self._readings(cell)[self._way]

    def _try_dates(self, scan: ColumnScan, dates: Dates | None) -> None:
        times = TimeParser(dates, scan)
        try:
            for cell in scan():
                if not _is_empty(cell):
                    times(cell)
        except InvalidInputError as error:
            self.doubt = str(error)
        except (ValueError, OverflowError):
            return
        else:
            self._times = times
            self.type = "date"

    def _readings(self, cell: object) -> dict[str, Value]:
        """The cell's value, by each way in which it can be read."""
        match cell:
            case bool():
                return {"boolean": cell, "text": str(cell).lower()}
            case int() | float() | Decimal():
                text = str(cell).removesuffix(".0")
                is_exact = isinstance(cell, float) or abs(int(cell)) <= LARGEST_INTEGER
                return {"point": _number(float(cell)), "text": text} if is_exact else {"text": text}
            case date():
                text = cell.isoformat().removesuffix("T00:00:00")
                return {"date": text, "text": text}
            case time() | timedelta() | UUID():
                return {"text": str(cell)}
            case list():
                texts = texts_in(cell)
                return {} if texts is None else {"list": texts}
            case str():
                return self._readings_of_text(cell)
        return {}

    def _readings_of_text(self, text: str) -> dict[str, Value]:
        readings: dict[str, Value] = {}
        if len(text) <= LONGEST_TEXT and _is_unicode(text):
            readings["text"] = text
        if "list" in self._ways and self._is_typed and texts_in([text]):
            readings["list"] = [text]
        if "date" in self._ways and moment(text) is not None:
            readings["date"] = text
        if self._is_typed:
            return readings
        if text.lower() in _BOOLEANS:
            readings["boolean"] = _BOOLEANS[text.lower()]
        if not _CODE.fullmatch(text):
            numbers = value_by_mark("".join(text.split()) if _SPACED_NUMBER.fullmatch(text) else text)
            readings |= {mark: _number(each) for mark, each in numbers.items() if math.isfinite(each)}
        if "written list" in self._ways and (texts := texts_in(written_list(text))) is not None:
            readings["written list"] = texts
        return readings


def written_list(text: str) -> object:
    """The list that a text spells as JSON or Python does, or else None.

    >>> written_list('["a", "b"]'), written_list("['a', 'b']"), written_list("[draft]")
    (['a', 'b'], ['a', 'b'], None)
    """
    if not (text.startswith("[") and text.endswith("]")):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # NumPy prints no commas, and Python would join its texts into one.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text))
    return None


def texts_in(cell: object) -> list[str] | None:
    """The texts of a list that a field or the tags can hold, or else None."""
    if not isinstance(cell, list) or not all(type(each) in (str, int) or each is None for each in cell):
        return None
    texts = [str(each) for each in cell if each not in (None, "")]
    fits = len(texts) <= LONGEST_LIST and all(len(each) <= LONGEST_ITEM and _is_unicode(each) for each in texts)
    return texts if fits else None


def _is_empty(cell: object) -> bool:
    if isinstance(cell, float):
        return not math.isfinite(cell)
    return cell in (None, "", "\\N") or (isinstance(cell, SpoiltCell) and is_missing(cell))


def _is_unicode(text: str) -> bool:
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def _number(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= LARGEST_INTEGER else number
