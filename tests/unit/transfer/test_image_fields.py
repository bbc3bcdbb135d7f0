"""The tags and fields in a table, and their types."""

import csv
import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.image_fields import FieldTable
from stream_app.transfer.tables.reading import checked


def read(path, **options):
    table = FieldTable(path, **options)
    return table, [row.labels for row in checked(table.rows(), path)]


def column(tmp_path, name, cells):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", name), *enumerate(cells)])
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("cells", "type_", "values"),
    [
        (["12", "0.5", "", "NA", "-3", "1e-05"], "number", [12, 0.5, None, None, -3, 1e-05]),
        (["4,5", "1.250"], "number", [4.5, 1250]),
        (["1,250", "0.5"], "number", [1250, 0.5]),
        (["10115", "01067"], "text", ["10115", "01067"]),
        (["+4930123", "4930123"], "text", ["+4930123", "4930123"]),
        (["12E4", "1"], "text", ["12E4", "1"]),
        (["9007199254740993", "1"], "text", ["9007199254740993", "1"]),
        (["12", "free"], "text", ["12", "free"]),
        (["NA", "NO", ""], "text", ["NA", "NO", None]),
        (["TRUE", "false", "#N/A"], "boolean", [True, False, None]),
        (["1950-02-03", "2024-06-30 18:00", "NaT"], "date", ["1950-02-03", "2024-06-30 18:00", None]),
        (["01/02/2024", "31/01/2024 14:05"], "date", ["2024-02-01", "2024-01-31T14:05:00+00:00"]),
        (["30.06.2024", "02.01.2024"], "date", ["2024-06-30", "2024-01-02"]),
        (["1 250,75", "1\xa0000"], "number", [1250.75, 1000]),
        (["912 345 678"], "text", ["912 345 678"]),
        (["1.2.10", "1.3.11"], "text", ["1.2.10", "1.3.11"]),
        (['["a", "b"]', "['c' 'd']", "[]"], "list", [["a", "b"], ["c", "d"], []]),
        (["", ""], "empty", [None, None]),
    ],
)
def test_a_type_is_inferred_only_from_a_whole_column(tmp_path, cells, type_, values):
    table, rows = read(column(tmp_path, "f", cells))
    assert table.types["f"].partition(",")[0] == type_
    assert json.dumps([row.fields["f"] for row in rows]) == json.dumps(values)


@pytest.mark.parametrize(
    ("cell", "option", "value"),
    [("1,250", {"decimal": "comma"}, 1.25), ("01/02/2024", {"dates": "month-first"}, "2024-01-02")],
)
def test_an_ambiguous_column_stays_text_and_names_the_option(tmp_path, cell, option, value):
    table, [row] = read(column(tmp_path, "f", [cell]))
    assert row.fields == {"f": cell}
    assert f"pass --{next(iter(option))}" in table.types["f"]
    assert read(tmp_path / "t.csv", **option)[1][0].fields == {"f": value}


@pytest.mark.parametrize(
    ("price", "stock", "value"),
    [("12,50", "1.200", 1200), ("12.50", "1,200", 1200), ("12.50", "1.200", 1.2), ("12,50", "1.5", 1.5)],
)
def test_other_columns_settle_a_number_that_reads_two_ways(tmp_path, price, stock, value):
    (tmp_path / "t.csv").write_text(f"id;price;stock\na;{price};{stock}\n")
    assert read(tmp_path / "t.csv")[1][0].fields == {"price": 12.5, "stock": value}


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["sea, boat", "new york", ""], [["sea", "boat"], ["new york"], []]),
        (["sea|Paris, France", "Rome, Italy"], [["sea", "Paris, France"], ["Rome, Italy"]]),
        (["a;b;a;", "2024"], [["a", "b"], ["2024"]]),
        (["['sea', 'a|b']", '["x"]'], [["sea", "a|b"], ["x"]]),
    ],
)
def test_tags_are_split_one_way_for_the_whole_column(tmp_path, cells, tags):
    assert [row.tags for row in read(column(tmp_path, "Tags", cells))[1]] == tags


def test_typed_files_keep_their_types(tmp_path):
    row = {"id": "a", "tags": ["x"], "hidden": True, "zip": "10115", "price": 4.5, "sold": False, "colours": ["red"]}
    (tmp_path / "t.jsonl").write_text(json.dumps(row) + '\n{"id": "b", "late": 1}\n')
    first, second = read(tmp_path / "t.jsonl")[1]
    fields = {"zip": "10115", "price": 4.5, "sold": False, "colours": ["red"]}
    assert (first.tags, first.hidden, first.fields) == (["x"], True, fields | {"late": None})
    assert (second.tags, second.hidden, second.fields) == ([], None, dict.fromkeys(fields) | {"late": 1})

    more = {"day": date(2024, 6, 30), "cost": Decimal("1.50"), "serial": 2**60, "gap": float("nan")}
    pq.write_table(pa.Table.from_pylist([row | more]), tmp_path / "t.parquet")
    [only] = read(tmp_path / "t.parquet")[1]
    assert only.fields == fields | {"day": "2024-06-30", "cost": 1.5, "serial": str(2**60), "gap": None}

    book = openpyxl.Workbook()
    for cells in ["id", "zip", "day"], ["a", 10115, datetime.fromisoformat("2024-06-30")], ["b", "01067", None]:
        book.active.append(cells)
    book.save(tmp_path / "t.xlsx")
    found = [each.fields for each in read(tmp_path / "t.xlsx")[1]]
    assert found == [{"zip": "10115", "day": "2024-06-30"}, {"zip": "01067", "day": None}]


def test_every_column_is_carried_or_named(tmp_path):
    row = {"id": "a", "": 0, "url": "u", "exif": {"iso": 1}, "essay": "x" * 1001, "cost": 1, "tags": "t", "folder": "f"}
    (tmp_path / "t.jsonl").write_text(json.dumps(row))
    table, [only] = read(tmp_path / "t.jsonl", leave_out=["Cost", "tags"])
    assert (only.tags, only.fields) == (None, {"own_folder": "f"})
    assert [*table.passed_over] == ["", "url", "exif", "essay", "cost", "tags"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,tags\na,x\na,y\n", "line 3: the id 'a' has other values"),
        ("id,hidden\na,maybe\n", "line 2: hidden 'maybe' is neither"),
        ("id,size,size\na,1,2\n", "two columns are named 'size'"),
    ],
)
def test_bad_tables_are_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("cells", "known", "values"),
    [
        (["$12.50", "$1,200", "USD 3", "4"], None, [12.5, 1200, 3, 4]),
        (["12,50 €", "1.200,00 €", "€ 7,-", "1 300 EUR"], None, [12.5, 1200, 7, 1300]),
        (["10", "20", "30", "POA"], None, [10, 20, 30, None]),
        (["1.50", "2", "3", "from 4"], None, [1.5, 2, 3, None]),
        (["$1", "$2", "$3", "€4"], None, [1, 2, 3, None]),
        (["POA", "POA", "007"], "number", [None, None, None]),
        (["10", "20", "30", "0712"], None, ["10", "20", "30", "0712"]),
        (["10", "20"], "text", ["10", "20"]),
        (["31/01/2024", "soon"], "date", ["2024-01-31", None]),
        (["true", "ask"], "boolean", [True, None]),
        (["a", "b", "c", "x" * 1001], None, ["a", "b", "c", None]),
    ],
)
def test_a_field_keeps_its_type_and_a_misfit_harms_no_other_row(tmp_path, cells, known, values):
    table = FieldTable(column(tmp_path, "price", cells))
    table.settle({"price": known} if known else {})
    rows = list(table.rows())
    assert [row.labels.fields["price"] for row in rows] == values
    assert [bool(row.misfits) for row in rows] == [value is None for value in values]


def test_a_spoilt_cell_and_bad_tags_are_named_and_leave_what_the_image_has(tmp_path):
    (tmp_path / "t.csv").write_text("id,sku,tags\na,1.23457E+11," + "x" * 201 + "\nb,7,sea\n")
    spoilt, _ = FieldTable(tmp_path / "t.csv").rows()
    assert (spoilt.labels.fields, spoilt.labels.tags) == (None, None)
    assert [each.split()[0] for each in spoilt.misfits] == ["sku", "tags"]


def test_one_rows_separator_does_not_unsplit_the_others(tmp_path):
    _, labels = read(column(tmp_path, "keywords", ["sea, boat", "red|white, blue", "a, b"]))
    assert [each.tags for each in labels] == [["sea", "boat"], ["red", "white", "blue"], ["a", "b"]]
