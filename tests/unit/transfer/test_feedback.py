import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.ratings import InteractionRow, RatingRow, read_feedback
from stream_app.transfer.tables.reading import BadRow


def read(tmp_path, text, **columns):
    (tmp_path / "log.csv").write_text(text)
    return list(read_feedback(tmp_path / "log.csv", columns))


def test_every_format_may_hold_interactions(tmp_path):
    row = {"userId": "ann", "item": "007", "EVENT_TYPE": " Purchase"}
    (tmp_path / "log.jsonl").write_text(json.dumps(row))
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "log.parquet")
    book = openpyxl.Workbook()
    for cells in ["Ratings"], row, row.values():
        book.active.append(list(cells))
    book.save(tmp_path / "log.xlsx")
    for suffix in "jsonl", "parquet", "xlsx":
        assert [each[1:] for each in read_feedback(tmp_path / f"log.{suffix}")] == [("ann", "007", "purchase", None)]


def test_a_table_with_both_columns_holds_ratings_unless_the_type_is_named(tmp_path):
    assert read(tmp_path, "user,image,event,action,rating\nann,a,,x,4\n") == [RatingRow(2, "ann", "a", 4, None)]
    both = "user,image,event,score\nann,a,like,\n"
    assert read(tmp_path, both, type="event") == [InteractionRow(2, "ann", "a", "like", None)]


def test_an_empty_type_is_a_bad_row(tmp_path):
    assert read(tmp_path, "user,image,type\nann,a,\n") == [BadRow(2, "type is empty; fill it in or remove the row")]


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("user,image,kind", {}, "pass --columns rating=NAME or type=NAME"),
        ("user,image,type", {"rating": "mark"}, "no column 'mark'"),
        ("user,image,event,action", {}, "could each be the type"),
    ],
)
def test_a_header_that_leaves_it_open_names_the_option(tmp_path, header, columns, message):
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path, header + "\n", **columns)
