"""The type of a column that is to be a field: the one that it has in the library, or else what its cells suggest."""

import ast
import json
import math
import re
from collections import Counter
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.fields import LARGEST_INTEGER, Value, moment
from stream_app.library.validation import LONGEST_TEXT
from stream_app.transfer.tables.cells import ColumnScan, SpoiltCell, is_missing, shown, to_text
from stream_app.transfer.tables.numbers import DecimalMark, value_by_mark, without_currency
from stream_app.transfer.tables.times import Dates, TimeParser

LONGEST_LIST = 100
LONGEST_ITEM = 200
# A new field is a number, a boolean or a date if this share of its cells are. The others are misfits.
USUAL = 0.75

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
_STRICT = ("boolean", "number", "date")
_WANTED = {
    "boolean": "true or false",
    "number": "a number",
    "date": "a date",
    "text": f"a text of up to {LONGEST_TEXT:,} characters",
    "list": f"a list of up to {LONGEST_LIST} short texts",
}
# What would not survive as a number: a postcode, a telephone number, a long serial number, or a code such as 12E4.
_CODE = re.compile(r"-?0\d.*|\+.*|-?\d{16,}|\d+[eE]\d+")
_SPELT_DATE = re.compile(r"(?=.*\b\d{4}\b)(?![\d ]*[.,]?\d*$).{8,40}")
# Plain spaces also group telephone numbers, so those count only before a fraction.
_SPACED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(([\xa0\u202f]\d{3})+([.,]\d+)?|( \d{3})+[.,]\d+)")
_FRACTION = re.compile(r"[.,]\d\d?$")
_BOOLEANS = {"true": True, "false": False}


class FieldColumn:
    """One column. Show it every cell with `see`, `settle` it, and then `read` them.

    In a file that `is_typed`, as CSV is not, a text suggests a number only if it has a currency.
    """

    def __init__(self, *, is_typed: bool, decimal: DecimalMark | None) -> None:
        self.type = "empty"
        self.doubt = ""
        self.fault = ""
        self._is_typed = is_typed
        self._ways = [way for way in _WAYS if _WAYS[way] != "number" or decimal in (None, way) or is_typed]
        self._way = "text"
        self._is_filled = False
        self._cells = 0  # those that are no gap
        self._readable = Counter[str]()  # by way
        self._misfits: dict[str, object] = {}  # by way, the first cell that cannot be read so
        self._currencies = Counter[str]()
        self._unclear_number: object = None
        self._has_amounts = self._has_codes = False
        self._spelt_dates = 0
        self._times: TimeParser | None = None

    def see(self, cell: object) -> None:
        if _is_empty(cell) or isinstance(cell, SpoiltCell):
            return
        self._is_filled = True
        if isinstance(cell, str) and is_missing(cell):
            return
        self._cells += 1
        readings = self._readings(cell)
        self._readable.update(readings.keys())
        for way in _WAYS.keys() - readings.keys() - self._misfits.keys():
            self._misfits[way] = cell
        text = str(cell)
        self._spelt_dates += not self._is_typed and bool(_SPELT_DATE.fullmatch(text))
        if not readings.keys() & {"point", "comma"}:
            self._has_codes = self._has_codes or any(map(str.isdigit, text))
            return
        if currency := without_currency(text)[1]:
            self._currencies[currency] += 1
        self._has_amounts = self._has_amounts or bool(currency or _FRACTION.search(text))
        if "," in text and readings.get("point", readings.get("comma")) != readings.get("comma", readings.get("point")):
            self._unclear_number = cell

    @property
    def mark(self) -> DecimalMark | None:
        """The decimal mark that its cells show, if they are numbers written as text."""
        point, comma = self._readable["point"], self._readable["comma"]
        if self._is_typed or point == comma or max(point, comma) < USUAL * self._cells:
            return None
        return "point" if point > comma else "comma"

    def settle(self, scan: ColumnScan, dates: Dates | None, known: str | None, usual_mark: DecimalMark | None) -> None:
        """Chooses the type: the `known` one, if the library has the field. The table's `usual_mark` settles 1.200."""
        self._times, self.doubt = None, ""
        if not self._is_filled:
            return
        if usual_mark and self._readable["point"] == self._readable["comma"]:
            self._ways = [way for way in _WAYS if _WAYS[way] != "number" or way == usual_mark]
        self._way = self._best_way(known)
        self.type = _WAYS[self._way]
        if self._cells and not self._readable[self._way] and known is None:
            self.fault = f"{shown(self._misfits[self._way])} is not {_WANTED['text']}, a number, a boolean or a list"
        elif self.type == "number" and self._is_unclear():
            self.doubt = f"{self._unclear_number} can be read two ways; pass --decimal comma or --decimal point"
            if known:
                raise InvalidInputError(self.doubt)
            self._way = self.type = "text"
        elif self.type == "text" and (self._readable["point"] or self._readable["comma"]):
            no_number = self._misfits.get("point" if self._readable["point"] >= self._readable["comma"] else "comma")
            self.doubt = "the library has it" if no_number is None else f"{shown(no_number)} is not a plain number"
        is_iso = self._way == "date" and self._readable["date"] == self._cells
        if not is_iso and (known == "date" or (known is None and self._spelt_dates >= USUAL * self._cells > 0)):
            self._try_dates(scan, dates, is_known=known is not None)

    def read(self, cell: object) -> Value | None:
        """The cell's value. For a misfit it raises a ValueError, whose message follows the column's name."""
        if _is_empty(cell) or (self.type != "text" and isinstance(cell, str) and is_missing(cell)):
            return None
        if isinstance(cell, SpoiltCell):
            return to_text(cell)  # It raises the error.
        if self._times:
            return clock.to_datetime(self._times(cell) or 0).isoformat().removesuffix("T00:00:00+00:00")
        value = self._readings(cell, by_spelling=True).get(self._way)
        if value is None:
            raise ValueError(f"{shown(cell)} is not {_WANTED[self.type]}")
        if self.type == "number" and len(self._currencies) > 1:
            [(usual, _)] = self._currencies.most_common(1)
            if without_currency(str(cell))[1] not in ("", usual):
                raise ValueError(f"{shown(cell)} is not in {usual}, as most of the column is")
        return value

    def _best_way(self, known: str | None) -> str:
        if known in ("number", "boolean", "date"):
            return max((way for way in self._ways if _WAYS[way] == known), key=self._readable.__getitem__)
        if not self._cells:
            return "text"
        ways = [way for way in self._ways if known is None or _WAYS[way] in ("text", "list")]
        # Whole numbers among cells such as 0712 or 12a are codes themselves.
        may_be_codes = self._has_codes and not self._has_amounts
        for way in sorted(ways, key=lambda way: (_WAYS[way] not in _STRICT, -self._readable[way])):
            least = self._cells * (1 if _WAYS[way] == "number" and may_be_codes else USUAL)
            if self._readable[way] >= least:
                return way
        return max(["text", "list"], key=self._readable.__getitem__)

    def _is_unclear(self) -> bool:
        is_tied = self._readable["point"] == self._readable["comma"] and {"point", "comma"} <= set(self._ways)
        return self._unclear_number is not None and is_tied

    def _try_dates(self, scan: ColumnScan, dates: Dates | None, *, is_known: bool) -> None:
        times, readable = TimeParser(dates, scan), 0
        try:
            for cell in scan():
                with suppress(ValueError, OverflowError):
                    readable += not _is_empty(cell) and times(cell) is not None
        except InvalidInputError as error:
            if is_known:
                raise
            self.doubt = str(error)
            return
        if is_known or (self.type in ("text", "date") and readable >= USUAL * self._cells):
            self._times, self.type, self.doubt = times, "date", ""

    def _readings(self, cell: object, *, by_spelling: bool = False) -> dict[str, Value]:
        """The cell's value, by each way in which it can be read. A typed file's text may be read `by_spelling` too."""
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
                return _readings_of_text(cell, by_spelling=by_spelling or not self._is_typed)
        return {}


def _readings_of_text(text: str, *, by_spelling: bool) -> dict[str, Value]:
    readings: dict[str, Value] = {}
    if len(text) <= LONGEST_TEXT and _is_unicode(text):
        readings["text"] = text
    if (texts := texts_in(written_list(text)) if by_spelling else None) is not None:
        readings["written list"] = texts
    if texts_in([text]):
        readings["list"] = [text]
    if moment(text) is not None:
        readings["date"] = text
    if by_spelling and text.lower() in _BOOLEANS:
        readings["boolean"] = _BOOLEANS[text.lower()]
    amount, currency = without_currency(text)
    if currency or (by_spelling and not _CODE.fullmatch(text)):
        numbers = value_by_mark("".join(amount.split()) if currency or _SPACED_NUMBER.fullmatch(text) else text)
        marks = ["point"] if currency in ("$", "£", "¥") and "point" in numbers else numbers
        readings |= {mark: _number(each) for mark, each in numbers.items() if mark in marks and math.isfinite(each)}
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
