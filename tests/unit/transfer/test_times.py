"""Spellings of dates."""

from datetime import datetime

import pytest

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.ratings import read_ratings


@pytest.fixture
def read(tmp_path):
    def read(*cells, **options):
        path = tmp_path / "ratings.csv"
        path.write_text("user;image;rating;time\n" + "".join(f"a;b;1;{cell}\n" for cell in cells), encoding="utf-8")
        return [row[-1] for row in read_ratings(path, **options)]

    return read


def at(text):
    return clock.from_datetime(datetime.fromisoformat(f"{text}+00:00"))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 15:05+01:00",
        "2024-01-31 14:05:00 UTC",
        "2024/1/31 14:05",
        "2024:01:31 14:05:00",
        "20240131140500",
        "31.01.2024, 14:05",
        "1/31/24 2:05 PM",
        "Wed 31/01/2024 14:05",
        "31-Jan-24 14:05",
        "January 31, 2024 at 2:05pm",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Standard Time)",
        "1706709900",
        "1706709900.0",
        "1,706,709,900",
        "1706709900000",
        "1706709900000000000",
    ],
)
def test_spellings_of_one_moment_agree(read, cell):
    assert read(cell) == [at("2024-01-31 14:05")]


def test_fractions_of_a_second_are_exact(read):
    assert read("1706709900.000001", "2024-01-31 14:05:00.000001") == [at("2024-01-31 14:05") + 1] * 2


def test_a_row_may_have_no_time(read):
    assert read("", "NA", "NaT") == [None] * 3


@pytest.mark.parametrize(("later", "day"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_a_later_date_settles_the_order_of_an_earlier_one(read, later, day):
    assert read(*["01/02/2024"] * 200, later)[0] == at(f"{day} 00:00")


@pytest.mark.parametrize(
    ("cell", "dates", "day"),
    [
        ("01/02/2024", "day-first", "2024-02-01"),
        ("01.02.2024", "month-first", "2024-01-02"),
        ("24-01-13", "year-first", "2024-01-13"),
    ],
)
def test_an_order_that_nothing_settles_is_asked_for(read, cell, dates, day):
    with pytest.raises(InvalidInputError, match=f"line 2: time '{cell}' could be .*--dates {dates}"):
        read(cell)
    assert read(cell, dates=dates) == [at(f"{day} 00:00")]


def test_a_date_in_the_other_order_is_a_bad_row(read):
    assert "is not day-first" in read("13/02/2024", "02/13/2024")[1]


def test_a_small_number_needs_its_unit(read):
    assert "--dates excel" in read("45322.5")[0]
    assert read("45322.5", dates="excel") == [at("2024-01-31 12:00")]
    assert read("5", "20240131", dates="unix") == [5 * clock.SECOND, 20240131 * clock.SECOND]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("12:10:24", "not a whole date"),
        ("March 2024", "not a whole date"),
        ("14:05 01/02/2024 UTC", "not a whole date"),
        ("2024-02-30", "not a whole date"),
        ("2024-01-31 25:00", "not a whole date"),
        ("1.70671E+12", "not a whole date"),
        ("1969-12-31", "before 1970"),
        ("170670990", "no Unix time"),
    ],
)
def test_what_is_not_a_whole_date_is_a_bad_row(read, cell, cause):
    assert cause in read(cell)[0]


def test_the_name_of_a_zone_is_not_guessed(read):
    with pytest.raises(InvalidInputError, match="zone CST has several meanings"):
        read("2024-01-31 14:05 CST")
