"""CSV, TSV and JSON Lines as people save them."""

import json
import tracemalloc

import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.manifests import LabelRow, read_labels
from stream_app.transfer.tables.ratings import RatingRow, read_ratings
from stream_app.transfer.tables.reading import BadRow, Heading, Row, checked, read_table

CLEAN = "user,image,rating\nJosé,007,4.5\nNA,null,3\n"
RATINGS = [("José", "007", 4.5, None), ("NA", "null", 3.0, None)]


@pytest.fixture
def save(tmp_path):
    def save(content, name="ratings.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def ratings(path, *columns, **options):
    return [row[1:] for row in checked(read_ratings(path, *columns, **options), path)]


SAME = {
    "clean": CLEAN,
    "semicolons": "user;image;rating\nJosé;007;4,5\nNA;null;3\n",
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": '"Spring; ratings, by user\nAna, Bo, March 2024\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "header spelling": CLEAN.replace("user,image,rating", ' User ID,"File\nName", RATING '),
    "movielens": CLEAN.replace("user,image", "userId,movieId"),
    "pandas index": ",rating,image,user\n0,4.5,007,José\n1,3.0,null,NA\n",
    "delimiter ends rows": "user,image,rating\nJosé,007,4.5,\nNA,null,3,\n",
    "short rows": "user,image,rating,note\nJosé,007,4.5\nNA,null,3,fine\n",
    "joined files": "user,image,rating\nJosé,007,4.5\n\ufeffuser,image,rating\nNA,null,3\n",
    "kept zeros": CLEAN.replace("007", '="007"'),
    "full-width digits": CLEAN.replace("4.5", "\uff14\uff0e\uff15"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, name):
    assert ratings(save(SAME[name])) == RATINGS


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("cp1252"), r"Jos\\xe9.*--encoding windows-1252", {"encoding": "windows-1252"}),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "--encoding utf-16le", None),
        (CLEAN.replace("user", "who"), "'who', 'image'.*--columns user=NAME", {"columns": {"user": "WHO"}}),
        (
            "user,photo,file,rating\nJosé,a,007,4.5\nNA,b,null,3\n",
            "'photo', 'file' could each be the image.*--columns image=NAME",
            {"columns": {"image": "file"}},
        ),
        ("user,image,rating,Rating\nJosé,007,1,4.5\nNA,null,1,3\n", "could each", {"columns": {"rating": "Rating"}}),
        ("1,31,2.5\n", "--header user,image,rating$", None),
        ("\n\n", "it is empty", None),
        ("", "it is empty", None),
    ],
)
def test_a_fault_of_the_whole_file_names_it_and_an_option_that_works(save, content, message, options):
    with pytest.raises(InvalidInputError, match=rf"ratings\.csv: .*{message}"):
        ratings(save(content))
    if options:
        assert ratings(save(content), **options) == RATINGS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"usr": "user"}}, "choose from 'user', 'image'"),
        ({"columns": {"time": "when"}}, "no column 'when'"),
        ({"columns": {"user": "image", "image": "image"}}, "read twice"),
        ({"encoding": "ansi"}, "--encoding ansi is unknown"),
    ],
)
def test_a_mistaken_option_is_refused(save, options, message):
    with pytest.raises(InvalidInputError, match=message):
        ratings(save(CLEAN), **options)


def test_what_is_no_table_is_named(save, tmp_path):
    for path, message in [(tmp_path / "gone.csv", "check its name"), (tmp_path, "folder"), (save("", "a.xls"), "xlsx")]:
        with pytest.raises(InvalidInputError, match=message):
            ratings(path)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,b,4,5\n", "4 cells"),
        ("a,b,4,\n", "4 cells"),
        ("a,,4\n", "image is empty"),
        ("a,b,inf\n", "not a number"),
        ("a;b;4\n", "one cell"),
        ("a,b,1_0\n", "not a number"),
        ("a,b,1e999\n", "not a number"),
        ('a,"b,4\nc,d,5\n', "never closed"),
        ("a,b", "the file ends"),
        ("a,b,4.", "not a number"),
        ("1.23457E+11,b,4\n", "what a spreadsheet left"),
        ("a,#N/A,4\n", "what a spreadsheet left"),
        (f"a,{'b' * 5000},4\n", "5,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_row_is_reported_by_its_line(save, row, cause):
    *good, bad = read_ratings(save(CLEAN + row))
    assert [each[1:] for each in good] == RATINGS
    assert bad.line == 4
    assert cause in bad.cause


def test_lines_count_titles_empty_rows_and_breaks_inside_cells(save):
    path = save('Title\n\nuser,image,rating,note\na,b,1,"two\nlines"\n\nc,d,2,\n')
    assert [row.line for row in read_ratings(path)] == [4, 7]


def test_data_above_the_header_is_not_taken_for_a_title(save):
    first, second = read_ratings(save("ana,a,4\nuser,image,rating\nzoe,b,5\n"))
    assert (first.line, second) == (1, RatingRow(3, "zoe", "b", 5, None))
    assert "above the header" in first.cause


def test_a_fuller_header_further_down_does_not_hide_the_rows_before_it(save):
    rows = list(read_ratings(save(CLEAN + "user,image,rating,time\n")))
    assert [type(row) for row in rows] == [RatingRow, RatingRow, BadRow]


def test_checked_passes_good_rows_on_and_then_lists_the_first_bad_ones(save):
    path = save("user,image,rating\n" + "a,b,x\n" * 12 + "a,b,1\n")
    rows = checked(read_ratings(path), path)
    assert next(rows).line == 14
    with pytest.raises(InvalidInputError, match=r"(?s)12 bad rows\n  line 2: rating 'x'.*line 11.*and 2 more$"):
        next(rows)


def test_a_given_user_stands_in_only_for_a_missing_column(save):
    assert ratings(save("image,stars\na,4\n"), user="'=me") == [("'=me", "a", 4, None)]
    assert ratings(save(CLEAN), user="me") == RATINGS
    assert isinstance(next(read_ratings(save("user,image,rating\n,a,4\n"), user="me")), BadRow)


def test_ids_that_pandas_saved_as_floats_are_whole_again(save):
    assert ratings(save("user,image,rating\n1.0,1.10,4.0\n")) == [("1", "1.10", 4, None)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,250", "4,5"], {}, [1.25, 4.5]),
        (["1,250", "4.5"], {}, [1250, 4.5]),
        (["1.250", "4,5"], {}, [1250, 4.5]),
        (["1.250", "-.5", "2e-1"], {}, [1.25, -0.5, 0.2]),
        (["1,250"], {"decimal": "comma"}, [1.25]),
        (["1,250"], {"decimal": "point"}, [1250]),
    ],
)
def test_the_column_or_an_option_settles_the_decimal_mark(save, cells, options, expected):
    path = save("user;image;rating\n" + "".join(f"a;b;{cell}\n" for cell in cells))
    assert [row[2] for row in ratings(path, **options)] == expected


def test_a_comma_that_nothing_settles_is_not_guessed(save):
    with pytest.raises(InvalidInputError, match=r"line 2: rating '1,250' could be 1.25 or 1250; pass --decimal"):
        ratings(save("user;image;rating\na;b;1,250\n"))


def test_json_lines_may_differ_in_their_keys(save):
    objects = [
        {"userId": 1, "movieId": "007", "rating": 4.5, "other": float("nan")},
        {"rating": "3", "image": " b", "user": "NA", "time": 1_700_000_000},
    ]
    path = save("\n\n".join(map(json.dumps, objects)), "ratings.jsonl")
    assert list(read_ratings(path)) == [(1, "1", "007", 4.5, None), (3, "NA", " b", 3, 1_700_000_000_000_000)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"user": "a", "image": "b", "rat', "not a whole JSON object"),
        ('{"image": "b", "rating": 1}', "user is empty"),
        ('{"user": "a", "image": "b", "rating": true}', "not a number"),
        ('{"user": ["a"], "image": "b", "rating": 1}', "not text"),
        ('{"user": "\\ud800", "image": "b", "rating": 1}', "not valid Unicode"),
        ('{"user": "a", "image": "b", "rating": 1, "rating": 2}', "could each be"),
    ],
)
def test_a_bad_json_line_is_reported(save, line, cause):
    _, bad = read_ratings(save('{"user": "a", "image": "b", "rating": 1}\n' + line, "ratings.jsonl"), user="me")
    assert bad.line == 2
    assert cause in bad.cause


@pytest.mark.parametrize(("content", "message"), [("", "it is empty"), ('[{"user": "a"}]', "no array around them")])
def test_json_that_is_not_lines_is_refused(save, content, message):
    with pytest.raises(InvalidInputError, match=message):
        ratings(save(content, "ratings.json"))


def test_the_header_settles_the_delimiter_though_the_rows_have_more_commas(save):
    path = save("image;rating\n" + "Smith, J, 1.jpg;4,5\n" * 50)
    assert ratings(path, user="me") == [("me", "Smith, J, 1.jpg", 4.5, None)] * 50


def test_labels_are_text(save):
    assert list(read_labels(save("ID;Class\n007;01\n"))) == [LabelRow(2, "007", "01")]


def test_another_table_names_its_own_columns(save):
    wanted = [Heading("id"), Heading("path", optional=True, sparse=True), Heading("url", optional=True, sparse=True)]
    assert list(read_table(save("Photos\nid;path\n1;a.jpg\n2;\n"), wanted)) == [
        Row(3, ["1", "a.jpg", None]),
        Row(4, ["2", None, None]),
    ]


def test_a_long_file_is_read_whole_in_little_memory(save):
    path = save("user,image,rating\r\n" + f"{'é' * 500},b,1\r\n" * 5000)
    tracemalloc.start()
    try:
        lines = [row.line for row in checked(read_ratings(path), path)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert lines == list(range(2, 5002))
    assert peak < path.stat().st_size / 3
