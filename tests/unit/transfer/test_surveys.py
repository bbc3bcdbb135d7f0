"""Tables with empty ratings, with no header, or with a column for each image."""

import re

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.ratings import read_feedback
from stream_app.transfer.tables.reading import checked

SURVEY = [("ann", "a.jpg", 4, None), ("ann", "b.jpg", 2.5, None), ("bo", "b.jpg", 1, None)]


def read(path, text=None, **options):
    """The rows, and the lines of the empty ratings."""
    if text is not None:
        path.write_text(text)
    empty = []
    rows = [row[1:] for row in checked(read_feedback(path, **options), path, empty.append)]
    return rows, [row.line for row in empty]


@pytest.mark.parametrize(
    "cell", ["", " ", "NA", "NaN", "nan", "null", "NULL", "n/a", "#N/A", "<NA>", "None", "\\N", "."]
)
def test_an_empty_rating_is_counted_whatever_else_its_row_lacks(tmp_path, cell):
    text = f"user,image,rating\nann,a,{cell}\nann,,{cell}\nNA,null,0\n"
    assert read(tmp_path / "r.csv", text) == ([("NA", "null", 0, None)], [2, 3])


def test_json_may_leave_out_an_empty_rating_even_on_its_first_line(tmp_path):
    ends = ["", ', "rating": 4', ', "rating": null', ', "rating": NaN', ""]
    text = "".join(f'{{"user": "ann", "image": "a.jpg"{end}}}\n' for end in ends)
    assert read(tmp_path / "r.jsonl", text) == (SURVEY[:1], [1, 3, 4, 5])


@pytest.mark.parametrize(("name", "delimiter"), [("ratings.dat", "::"), ("u.data", "\t"), ("ua.base", "\t")])
def test_movielens_needs_no_option(tmp_path, name, delimiter):
    text = delimiter.join(["196", "242", "3.5", "881250949\n"])
    assert read(tmp_path / name, text) == ([("196", "242", 3.5, 881_250_949_000_000)], [])


@pytest.mark.parametrize(
    ("line", "first"),
    [
        ("1::2::3::881250949", ("1", "2", 3, 881_250_949_000_000)),
        ("ann,a.jpg,4", SURVEY[0]),
        ("ann;a.jpg;2,5", ("ann", "a.jpg", 2.5, None)),
        ("a.jpg\tann\t4", SURVEY[0]),
        ("a.jpg,4", ("NAME", "a.jpg", 4, None)),
        ("ann,a.jpg,like", ("ann", "a.jpg", "like", None)),
        ("ann,a.jpg,4,,fine", SURVEY[0]),
    ],
)
def test_a_file_without_a_header_gets_advice_that_reads_every_row(tmp_path, line, first):
    with pytest.raises(InvalidInputError, match="no header, only rows") as refusal:
        read(tmp_path / "r.txt", f"{line}\n" * 2)
    advice = dict(re.findall(r"--(\w+) (\S+)", str(refusal.value)))
    assert read(tmp_path / "r.txt", **advice) == ([first] * 2, [])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("user,a.jpg,b.jpg\nann,4,2.5\nbo,,1\n", {}),
        ('"","a.jpg","b.jpg"\n"ann",4,2.5\n"bo",NA,1\n', {}),
        (",user,age,a.jpg,b.jpg,Comment\n0,ann,3,4,2.5,fine\n1,bo,4,NaN,1,\n", {}),
        ("Title\n\nWho;Nice? [a.jpg];Nice? [b.jpg]\nann;4;2,5\nbo;;1\n", {"user": "Who"}),
        ("image,ann,bo\na.jpg,4,\nb.jpg,2.5,1\n", {}),
    ],
)
def test_a_wide_table_is_read_once_the_user_says_that_it_is_one(tmp_path, text, columns):
    with pytest.raises(InvalidInputError, match="--wide"):
        read(tmp_path / "r.csv", text)
    rows, empty = read(tmp_path / "r.csv", wide=True, columns=columns)
    assert (rows, len(empty)) == (SURVEY, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [("user,image,rating\nann,a,4\n", "leave out --wide"), (",ann,bo\n", "--columns user=NAME or image=NAME")],
)
def test_wide_does_not_guess_what_the_columns_are(tmp_path, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path / "r.csv", text, wide=True)


def test_every_format_may_be_wide_and_a_workbook_may_lack_its_header(tmp_path):
    expected = [("ann", "7", 4, None), ("bo", "8", 1, None)]
    pq.write_table(pa.table({"7": [4, None], "user": ["ann", "bo"], "8": [float("nan"), 1]}), tmp_path / "r.parquet")
    (tmp_path / "r.jsonl").write_text('{"user": "ann", "7": 4}\n{"user": "bo", "8": 1}\n')
    book = openpyxl.Workbook()
    book.active.append(["ann", 4])
    book.active.append(["bo", "#N/A", 1])
    book.save(tmp_path / "r.xlsx")
    assert read(tmp_path / "r.xlsx", wide=True, header="user,7,8") == (expected, [1, 2])
    book.active.insert_rows(1)
    for column, name in enumerate(["user", 7, 8], 1):
        book.active.cell(1, column, name)
    book.save(tmp_path / "r.xlsx")
    for suffix in "parquet", "jsonl", "xlsx":
        assert read(tmp_path / f"r.{suffix}", wide=True)[0] == expected
