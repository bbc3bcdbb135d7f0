"""Numbers in cells, with a decimal point or a decimal comma. A ValueError's message follows the column's name."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import ColumnScan, is_missing, shown

DecimalMark = Literal["point", "comma"]

# A sign, digits that may be grouped in threes by the other mark, a fraction and an exponent.
_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d+)?([eE][+-]?\d+)?"),
    "comma": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d+)?([eE][+-]?\d+)?"),
}
_CODES = "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|RUB|TRY"
_CURRENCY = rf"(?:[A-Z]{{1,2}})?\$|[£¥\u20a0-\u20c0]|{_CODES}|kr\.?|zł|Kč|Fr\.|[円元]"
_AMOUNT = r"[.,]?\d[\d.,'\u2019\s]*"
_PRICE = re.compile(rf"(-?)(?:({_CURRENCY})\s*(-?{_AMOUNT})(?:[.,]-)?|({_AMOUNT})(?:[.,]-)?\s*({_CURRENCY}))")
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥"}


class NumberParser:
    """The parser of one column of numbers. The column's other cells settle a number such as 1,250."""

    def __init__(self, mark: DecimalMark | None, scan_column: ColumnScan) -> None:
        self._given_mark = mark
        self._scan_column = scan_column

    def __call__(self, cell: object) -> float | None:
        number = math.nan
        if isinstance(cell, str):
            number = float(cell) if cell.isdecimal() else self._parse(cell)
        elif isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
            number = float(cell)
        if not math.isfinite(number):
            if is_missing(cell):
                return None
            example = "4,5" if self._given_mark == "comma" else "4.5"
            raise ValueError(f"{shown(cell)} is not a number; write one such as 4 or {example}, or leave it empty")
        return number

    def _parse(self, text: str) -> float:
        """The number, or NaN if the text is not one."""
        values = value_by_mark(text)
        if self._given_mark:
            return values.get(self._given_mark, math.nan)
        if len(set(values.values())) < 2:
            return next(iter(values.values()), math.nan)
        if self._mark_of_column is None and "," in text:
            raise InvalidInputError(
                f"{text!r} could be {values['comma']:g} or {values['point']:g}; pass --decimal comma or --decimal point"
            )
        return values[self._mark_of_column or "point"]

    @cached_property
    def _mark_of_column(self) -> DecimalMark | None:
        """The mark of the column's first number that can be read only one way."""
        for cell in self._scan_column():
            marks = list(value_by_mark(cell)) if isinstance(cell, str) else []
            if len(marks) == 1:
                return marks[0]
        return None


def without_currency(text: str) -> tuple[str, str]:
    """A price's amount and its currency, or else the text itself and no currency.

    >>> without_currency("$12.50"), without_currency("12,- EUR"), without_currency("12 kg")
    (('12.50', '$'), ('12', '€'), ('12 kg', ''))
    """
    if not (price := _PRICE.fullmatch(text)):
        return text, ""
    currency = price[2] or price[5]
    return price[1] + re.sub("['\u2019]", "", price[3] or price[4]).strip(), _SYMBOLS.get(currency, currency)


@lru_cache(maxsize=4096)
def value_by_mark(text: str) -> dict[DecimalMark, float]:
    """The text's value under each decimal mark that makes it a number.

    >>> value_by_mark("1,250"), value_by_mark("4,5")
    ({'point': 1250.0, 'comma': 1.25}, {'comma': 4.5})
    """
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(text.replace(",", "") if mark == "point" else text.replace(".", "").replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
