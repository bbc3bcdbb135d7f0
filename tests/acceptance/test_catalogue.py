"""A shop's catalogue: loading it every night, and searching it."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from eyeful import Client, InvalidInputError, NotFoundError, RefusedError
from tests.service import Service, eventually, ok, run

KEY = "the-operators-own-secret"
IDS = [f"SKU-{number:04}" for number in range(60)]
VECTORS = np.random.default_rng(0).normal(size=(60, 32))
TITLES = {3: "Quiet Passage", 4: "A quiet morning in the passage", 5: "Café Tromsø", 6: "红色的马"}


def catalogue(folder, ids=IDS, price=lambda number: f"${number}.50"):
    with (folder / "catalogue.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "title", "tags", "price", "maker", "supplier"])
        for id_ in ids:
            number = int(id_[4:])
            own = [TITLES.get(number, "Mug"), "blue|large" if number % 2 else "blue", price(number)]
            table.writerow([id_, *own, f"Maker {'ABC'[number % 3]}", "Brannockburg"])
    return folder / "catalogue.csv"


@pytest.fixture
def shop(tmp_path):
    with (
        Service(tmp_path, "--encoder", "none", "--scale", "likes", EYEFUL_API_KEY=KEY) as service,
        Client(service.url, KEY) as client,
    ):

        def load(*options, command=ok, **changes):
            return command("import", catalogue(tmp_path, **changes), *options, "--url", service.url, EYEFUL_API_KEY=KEY)

        client.add_vectors(zip(IDS, VECTORS, strict=True), wait=True)
        load()
        yield client, load, service.url


def test_words_find_ids_titles_tags_and_fields_without_an_encoder(shop):
    client, *_ = shop
    for text in "SKU-0003", "sku0003", "quiet PASSAGE", "Quiet Pasage", "Quite Passage":
        assert client.search(text).images[0] == "SKU-0003", text
    assert client.search("quiet passage").images == ["SKU-0003", "SKU-0004"]
    assert client.search("cafe tromso").images == ["SKU-0005"]
    assert client.search("马").images == ["SKU-0006"]
    assert client.search("large mug maker a").total == 9
    for text in "SKU-9999", "teapot", '"*(', "OR":
        assert (client.search(text).nothing_fits, client.search(text).images) == (True, []), text
    assert client.request("POST", "listings", {"text": "quiet"})["total"] == 2

    client.set_fields([("SKU-0003", {"title": "Teapot"})], wait=True)
    client.hide(["SKU-0004"], wait=True)
    assert client.search("teapot").images == ["SKU-0003"]
    assert client.search("quiet passage").images == []
    assert client.request("POST", "listings", {"text": "quiet", "hidden": True})["total"] == 1


def test_picks_and_purchases_lift_a_result_and_a_picture_orders_the_matches_of_words(shop):
    client, *_ = shop
    client.add_interactions(((f"buyer {number}", "SKU-0040", "purchase") for number in range(6)), wait=True)
    eventually(lambda: not client.status().fitting)
    session = client.search("mug", user="ann", taste=0)
    assert session.images[0] == "SKU-0040"
    client.select(session.session, [session.images[-1]], wait=True)
    assert client.search("mug", user="ann").images[0] == session.images[-1]

    both = client.search("large", vector=VECTORS[8] + 0.8 * VECTORS[9], n=60)
    assert both.images[0] == "SKU-0009"
    assert set(both.images) == set(IDS[1::2])
    assert "SKU-0009" not in client.search("large", image="SKU-0009", n=60).images


def test_pages_facets_and_a_sort_cover_what_fits_once(shop):
    client, *_ = shop
    for sort in None, "-price":
        first = client.search("large", n=7, facets=["maker", "tags"], sort=sort, include=["price"])
        assert first.facets == {
            "maker": {"Maker A": 10, "Maker B": 10, "Maker C": 10},
            "tags": {"blue": 30, "large": 30},
        }
        page, found = first, first.results
        while page.next:
            page = client.next_page(first.session, page.next)
            found = found + page.results
        assert (page.total, sorted(each.image for each in found)) == (30, IDS[1::2])
    assert [each.fields for each in found] == [{"price": number + 0.5} for number in range(59, 0, -2)]

    own = client.rerank([*IDS[:3], "unknown"], n=2, sort="-price", facets=["maker"])
    assert own.images + client.next_page(own.session, own.next).images == [*IDS[2::-1], "unknown"]
    for options, message in (
        ({"sort": "title"}, "no numbers or dates"),
        ({"facets": ["makre"]}, "write 'maker'"),
        ({"where": {"pricee": 3}}, "write 'price'"),
        ({"boost": [{"where": {"makre": "A"}, "weight": 1}]}, "write 'maker'"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            client.search("large", **options)


def test_every_ranking_brings_fields_along(shop):
    client, *_ = shop
    client.add_interactions(((user, id_, "like") for user in "abcdef" for id_ in IDS[:2]), wait=True)
    eventually(lambda: not client.status().fitting)
    asked = {"include": ["maker", "absent"], "n": 1}
    session = client.search(image=IDS[0], **asked)
    pages = [client.recommendations("ann", **asked), client.popular(**asked), client.trending(**asked), session]
    pages += [client.related(IDS[0], **asked), client.similar(IDS[0], **asked), client.best("ann", **asked)]
    pages += [client.questions("ann", **asked), client.feeds(["ann"], **asked)["ann"]]
    for page in *pages, client.select(session.session, session.images):
        assert page.results[0].fields == {"maker": f"Maker {'ABC'[int(page.images[0][4:]) % 3]}"}


def test_a_token_matches_counts_and_gets_only_the_fields_that_it_may_read(shop):
    client, _, url = shop
    with Client(url, client.token("ann", fields=["title"]).token) as ann, Client(url, client.token("bo").token) as bo:
        assert client.search("Brannockburg").total == 60
        assert [ann.search(text).total for text in ("Brannockburg", "Brannockberg", "quiet", "blue")] == [0, 0, 2, 60]
        for options in {"facets": ["supplier"]}, {"sort": "price"}, {"include": ["supplier"]}:
            with pytest.raises(RefusedError):
                ann.search("blue", **options)
        session = ann.search("blue")
        with pytest.raises(NotFoundError):
            bo.next_page(session.session, session.next)


def test_a_nightly_import_says_how_things_are_now_and_a_bad_cell_harms_only_itself(shop):
    client, load, _ = shop

    def price(id_):
        return client.look_up([id_])[0].fields.get("price")

    assert "differ from before: 60" in load("--dry-run", price=lambda _: 1)
    assert price("SKU-0002") == 2.5
    said = load(price=lambda number: "POA" if number > 9 else 1)
    assert "catalogue.csv:12, 'SKU-0010': price 'POA' is not a number" in said
    assert client.search("blue", where={"price": {"$lt": 2}}).total == 10
    load()
    assert (price("SKU-0002"), price("SKU-0010")) == (2.5, 10.5)
    assert json.loads(load("--json"))["changed"] == 0


def test_sync_hides_what_has_left_until_it_returns_and_refuses_to_hide_most(shop):
    client, load, _ = shop
    client.hide([IDS[0]], wait=True)
    assert "To hide, as not listed: 10" in load("--sync", "--dry-run", ids=IDS[:50])
    assert "would hide 55 of 59" in load("--sync", ids=IDS[:5], command=run).stderr
    assert len(client.images()) == 59
    load("--sync", "--force", ids=IDS[:5])
    assert [each.id for each in client.images()] == IDS[1:5]
    load("--sync")
    assert [each.id for each in client.images()] == IDS[1:]


def test_an_error_names_the_field_and_the_valid_values(shop):
    client, *_ = shop
    with pytest.raises(InvalidInputError, match=r"images\[1\]\.fields\.sizes\[0\]: Expected `str`"):
        client.request("PATCH", "images", {"images": [{"id": 1}, {"id": 2, "fields": {"a": 1, "sizes": [12]}}]})
    with pytest.raises(InvalidInputError, match=r"fields\.sizes"):
        client.set_fields([("a", {"a": 1, "sizes": [12]})])
    with pytest.raises(InvalidInputError, match=r"type: .*'buy'; use .*purchase"):
        client.interact("ann", IDS[0], "buy")


def test_events_are_exported_with_their_types_since_a_time(shop, tmp_path):
    client, _, url = shop
    client.add_interactions([("ann", IDS[0], "like", 1e9), ("ann", IDS[0], "purchase"), ("=bo", IDS[1], "click")])
    client.delete_interaction("ann", IDS[2], "save")
    client.select(client.search("mug", user="ann").session, [IDS[7]], wait=True)
    ok("export", tmp_path / "all.csv", "--events", "--url", url, EYEFUL_API_KEY=KEY)
    ok("export", tmp_path / "new.parquet", "--events", "--since", "2020-01-01", "--url", url, EYEFUL_API_KEY=KEY)
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        assert {("ann", "like"), ("'=bo", "click")} < {(row["user"], row["type"]) for row in csv.DictReader(file)}
    rows = pq.read_table(tmp_path / "new.parquet").to_pylist()
    assert {(row["user"], row["image"], row["type"], row["text"]) for row in rows} == {
        ("ann", IDS[0], "purchase", None),
        ("=bo", IDS[1], "click", None),
        ("ann", IDS[2], "save_deleted", None),
        ("ann", IDS[7], "selected", "mug"),
    }


def test_a_site_changes_to_other_vectors_of_its_own_and_keeps_all_else(tmp_path):
    data = "--data", tmp_path / "data"
    np.savez(tmp_path / "old.npz", ids=IDS, vectors=VECTORS)
    wider = np.random.default_rng(1).normal(size=(60, 48))
    wider[1] = wider[0] + 0.5 * wider[1]
    np.savez(tmp_path / "new.npz", ids=IDS, vectors=wider)
    np.savez(tmp_path / "few.npz", ids=IDS[1:], vectors=wider[1:])
    (tmp_path / "likes.csv").write_text(f"user,image,type\nann,{IDS[0]},like\n")
    ok("import", tmp_path / "old.npz", catalogue(tmp_path), tmp_path / "likes.csv", "--scale", "likes", *data)
    assert (
        "the library is as it was, since 1 image had no"
        in run("reindex", "--vectors", tmp_path / "few.npz", *data).stderr
    )
    ok("reindex", "--vectors", tmp_path / "new.npz", *data)
    with Service(tmp_path, "--encoder", "none") as service, Client(service.url) as client:
        assert (client.status().width, client.status().images) == (48, 60)
        assert client.similar(IDS[0]).images[0] == IDS[1]
        assert service.interactions("ann") == {IDS[0]: "like"}
        assert client.search("Quiet Passage").images[0] == IDS[3]
