"""The CSV that Eyeful writes."""

import csv
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.core import clock
from stream_app.transfer.tables.ratings import read_ratings
from stream_app.transfer.tables.spreadsheet import write_csv

PIECES = [*"'\"=+-@,;| \t\r\n\0\xa0\ufeff\uff1da", "007", "12.0", "#N/A", "1.2E+11", '="7"', "user"]
ids = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join) | st.text(min_size=1)
ratings = st.tuples(ids, ids, st.floats(-1e6, 1e6), st.none() | st.integers(0, 2 * 10**15))


@settings(deadline=None)
@given(st.lists(ratings, max_size=20))
def test_what_is_written_reads_back_the_same(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    dated = [(*row, None if time is None else clock.to_datetime(time)) for *row, time in rows]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, ["user", "image", "rating", "time"], dated)
    assert [row[1:] for row in read_ratings(path)] == rows


@given(ids, ids, st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_list_separator(name, text, separator):
    file = io.StringIO(newline="")
    write_csv(file, [name, "b"], [[text, text]])
    file.seek(0)
    cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@\uff1d"))]


def test_numbers_and_ordinary_text_are_left_alone():
    file = io.StringIO()
    write_csv(file, ["image", "score", "time"], [["it's-a.jpg", np.float64(-1.5), None]])
    assert file.getvalue() == "image,score,time\r\nit's-a.jpg,-1.5,\r\n"
