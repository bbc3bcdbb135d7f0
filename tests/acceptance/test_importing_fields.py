"""Tags and fields from a table, through `embed` and `import`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eyeful import Client
from tests.photos import photo
from tests.service import Service, ok, run


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("fields"), "--encoder", "none") as service:
        yield service


def labels(service, *ids):
    with Client(service.url) as client:
        return [(each.tags, each.fields) for each in client.look_up(ids)]


def test_a_manifests_columns_reach_the_library_and_an_edit_updates_them(service, tmp_path):
    def carry(rows):
        (tmp_path / "list.csv").write_text("id,path,tags,price,zip,cost\n" + rows)
        said = ok("embed", tmp_path / "list.csv", tmp_path / "v.parquet", "--encoder", "classic", "--leave-out", "cost")
        return said, ok("import", tmp_path / "v.parquet", "--url", service.url)

    for seed in range(2):
        (tmp_path / f"{seed}.png").write_bytes(photo(seed))
    embedded, imported = carry("a,0.png,sea|boat,12.5,01067,3\nb,1.png,,4,10115,1\n")
    assert "Passed over 'cost'" in embedded
    assert all("'tags' (list), 'price' (number), 'zip' (text" in each for each in (embedded, imported))
    assert "'01067' is not a plain number" in embedded
    second = ((), {"price": 4, "zip": "10115"})
    assert labels(service, "a", "b") == [(("sea", "boat"), {"price": 12.5, "zip": "01067"}), second]
    carry("a,0.png,sea,,01069,3\n")
    assert labels(service, "a", "b") == [(("sea",), {"zip": "01069"}), second]

    vector = pq.read_table(tmp_path / "v.parquet")["vector"][0].as_py()
    own = {"id": ["c"], "embedding": [vector], "tags": [["x"]], "by": ["007"], "blob": [b"\xff"]}
    pq.write_table(pa.table(own), tmp_path / "own.parquet")
    (tmp_path / "more.csv").write_text("Photo ID;stock\nc;2,5\nlate;1\n")
    (tmp_path / "ratings.csv").write_text("user,image,rating,device\nann,c,5,phone\n")
    said = ok("import", tmp_path / "own.parquet", tmp_path / "ratings.csv", "--url", service.url)
    assert "Passed over 'blob'" in said
    assert "Passed over 'device'" in said
    said = ok("import", tmp_path / "more.csv", "--columns", "id=Photo ID", "--url", service.url)
    assert "Rows that match no image: 1, such as 'late'" in said
    assert labels(service, "c") == [(("x",), {"by": "007", "stock": 2.5})]

    with Client(service.url) as client:
        client.set_fields([("c", {"by": "bo"})], wait=True)
    assert "Imported before" in ok("import", tmp_path / "own.parquet", "--url", service.url)
    assert labels(service, "c") == [(("x",), {"by": "bo", "stock": 2.5})]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("image,grade\na,5\n", [], "--columns id=NAME if it holds images' tags and fields"),
        ("id,rating\na,5\n", ["--user", "ann"], "it has no column 'image'"),
        ("id,cost\na,5\n", ["--leave-out", "costs"], "there is no column 'costs'"),
    ],
)
def test_a_doubtful_table_sets_no_field(service, tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    assert message in run("import", tmp_path / "t.csv", *options, "--url", service.url).stderr
