"""Tables whose cells have types: Excel workbooks and Parquet."""

import re
from datetime import date, datetime
from decimal import Decimal
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.ratings import read_ratings
from stream_app.transfer.tables.reading import checked

HEADER = ["user", "image", "rating", "time"]
TIME = 1_706_709_900_000_000


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
            sheet["B4"].number_format = "000"
        book.save(tmp_path / "ratings.xlsx")
        return tmp_path / "ratings.xlsx"

    return workbook


@pytest.fixture
def parquet(tmp_path):
    def parquet(**columns):
        pq.write_table(pa.table(columns), tmp_path / "ratings.parquet", row_group_size=1)
        return tmp_path / "ratings.parquet"

    return parquet


def test_a_sheet_reads_as_it_is_shown(workbook):
    moment = datetime.fromisoformat("2024-01-31 14:05")
    rows = [["Spring ratings"], [], HEADER, [12, 7, 4.5, moment, "a note"], [], [" NA ", "007", "3,5"]]
    path = workbook(notes=[["Read me"]], data=rows)
    assert list(read_ratings(path)) == [(4, "12", "007", 4.5, TIME), (6, "NA", "007", 3.5, None)]


def test_two_sheets_of_ratings_need_a_choice(workbook):
    path = workbook(May=[HEADER, ["a", "b", 1]], June=[HEADER, ["c", "d", 2]])
    with pytest.raises(InvalidInputError, match="'May', 'June' each hold such a table; pass --sheet"):
        list(read_ratings(path))
    with pytest.raises(InvalidInputError, match="no sheet 'July'"):
        list(read_ratings(path, sheet="July"))
    assert list(read_ratings(path, sheet="june")) == [(2, "c", "d", 2, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["#REF!", "b", 1], "what a spreadsheet left"),
        (["a", date(2024, 3, 1), 1], "turned into a date"),
        (["a", 1234567890123450000, 1], "lost its last digits"),
        (["a", "b", date(2024, 5, 4)], "not a number"),
        (["a", "b", "=1+1"], "rating is empty"),
    ],
)
def test_a_cell_that_excel_spoilt_is_a_bad_row(workbook, row, cause):
    path = workbook(data=[HEADER, row])
    with pytest.raises(InvalidInputError, match=f"row 2: .*{cause}"):
        list(checked(read_ratings(path), path))


def test_a_wrong_size_and_unknown_extensions_lose_no_rows(workbook, tmp_path):
    path = workbook(data=[HEADER, *[["a", "b", 1]] * 250])
    with ZipFile(path) as source, ZipFile(tmp_path / "other.xlsx", "w") as target:
        for name in source.namelist():
            part = re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:A1"', source.read(name))
            target.writestr(name, part.replace(b"</worksheet>", b'<extLst><ext uri="x"/></extLst></worksheet>'))
    assert [row.line for row in read_ratings(tmp_path / "other.xlsx")] == list(range(2, 252))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("user", pa.array(["12"]).dictionary_encode()),
        ("user", pa.array([12.0])),
        ("user", pa.array([b"12"])),
        ("rating", pa.array([4.1], pa.float32())),
        ("rating", pa.array([Decimal("4.10")])),
        ("rating", pa.array(["4,1"])),
        ("time", pa.array([TIME * 1000 + 1], pa.timestamp("ns", "Asia/Tokyo"))),
        ("time", pa.array([TIME // 1000], pa.timestamp("ms"))),
        ("time", pa.array([TIME / 1e6])),
    ],
)
def test_parquet_reads_the_same_whatever_a_column_is_stored_as(parquet, name, column):
    path = parquet(**{"time": [TIME], "other": [[1]], "rating": [4.1], "image": ["007"], "user": [12], name: column})
    assert list(read_ratings(path)) == [(1, "12", "007", 4.1, TIME)]


def test_nulls_in_parquet_are_bad_rows(parquet):
    path = parquet(image=["a", None, "c"], rating=[1, 2, float("nan")])
    with pytest.raises(InvalidInputError, match=r"(?s)2 bad rows.*row 2: image is empty.*row 3: rating is empty"):
        list(checked(read_ratings(path, user="me"), path))


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file_is_refused(workbook, parquet, kept):
    for path in workbook(data=[HEADER, ["a", "b", 1]]), parquet(user=["a"], image=["b"], rating=[1]):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(InvalidInputError, match=f"{path.name}: it is cut short"):
            list(read_ratings(path))


def test_a_workbook_in_an_unknown_kind_of_zip_is_refused(workbook):
    path = workbook(data=[HEADER])
    path.write_bytes(re.sub(rb"(?s)(PK\x01\x02..).", lambda entry: entry[1] + b"\xff", path.read_bytes()))
    with pytest.raises(InvalidInputError, match="not a workbook"):
        list(read_ratings(path))
