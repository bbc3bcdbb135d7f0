"""The guide for a site, and its example, against the real service."""

import html
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import httpx
import pytest

from tests.deployment import Deployment
from tests.photos import photo
from tests.programs import free_port
from tests.service import Process, Service, environment, eventually, ok

ROOT = Path(__file__).parents[2]
CATALOGUE = {
    f"{tag}/{seed}.png": {
        "title": f"<b>Study</b> no. {seed}",
        "tags": tag,
        "photographer": f"photographer {seed % 7}",
        "price": 8 if seed < 10 else 30,
        "licence": "editorial" if seed % 5 == 4 else "commercial",
    }
    for seed, tag in enumerate(15 * ["sea", "forest"])
}


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    """The table, with its photos and their vectors beside it."""
    folder = tmp_path_factory.mktemp("catalogue")
    lines = ["id,path,title,tags,photographer,price,licence"]
    for seed, (id_, row) in enumerate(CATALOGUE.items()):
        (folder / f"{seed}.png").write_bytes(photo(seed))
        lines.append(",".join([id_, f"{seed}.png", *map(str, row.values())]))
    table = folder / "catalogue.csv"
    table.write_text("\n".join(lines))
    ok("embed", table, folder / "vectors.parquet", "--encoder", "classic")
    table.write_text("\n".join([*lines, "not-imported,0.png,Town,city,photographer 0,8,free"]))
    return table


@pytest.fixture(params=["embedded", "redis"])
def stocked(request, tmp_path, catalogue):
    """A service of likes that has imported the catalogue."""
    with ExitStack() as stack:
        if request.param == "redis":
            service = stack.enter_context(Deployment(tmp_path)).start("serve", "--scale", "likes", encoder="classic")
        else:
            service = stack.enter_context(Service(tmp_path, "--scale", "likes", "--encoder", "classic"))
        ok("import", catalogue.with_name("vectors.parquet"), "--url", service.url)
        yield service


@pytest.fixture
def browser(stocked, catalogue, tmp_path):
    program = [sys.executable, ROOT / "examples" / "gallery" / "gallery.py"]
    port = free_port()
    with Process(tmp_path, catalogue, port, program=program, EYEFUL_URL=stocked.url) as site:
        site.prints("running on")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True) as browser:
            yield browser


def shown(answer):
    return [unquote(id_) for id_ in re.findall(r'<img src="/file\?id=([^"]+)"', answer.raise_for_status().text)]


def links(answer, start):
    return [html.unescape(link) for link in re.findall(f'href="({re.escape(start)}[^"]+)"', answer.text)]


@pytest.mark.parametrize("stocked", ["embedded"], indirect=True)
def test_the_examples_in_the_guide_run(stocked):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "integration.md").read_text("utf-8"))
    command = [sys.executable, "-c", "\n".join(blocks)]
    result = subprocess.run(command, env=environment(EYEFUL_URL=stocked.url), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert stocked.interactions("ann").items() >= {("sea/0.png", "like"), ("sea/4.png", "save")}
    assert Counter(stocked.interactions("bo").values()) == {"purchase": 1, "shown": 6}


def test_the_example_site(stocked, browser):
    check_filters_and_caps(browser)
    assert stocked.settle()["users"] == 0
    check_interactions(stocked, browser)
    check_that_search_learns(stocked, browser)


def check_filters_and_caps(browser):
    """As a crawler, which returns no cookie."""

    def crawl(address):
        browser.cookies.clear()
        return browser.get(address)

    allowed = {id_ for id_, row in CATALOGUE.items() if row["price"] <= 10 and row["licence"] == "commercial"}
    for address in "/", "/popular":
        assert set(shown(crawl(address + "?cheap=on&commercial=on"))) == allowed
        first = crawl(address)
        second = crawl(address + links(first, "?")[0])
        assert len(shown(first)) == 12
        assert not set(shown(first)) & set(shown(second))
        assert max(Counter(CATALOGUE[id_]["photographer"] for id_ in shown(first)).values()) == 2
    assert set(shown(crawl("/search?q=sea&cheap=on&commercial=on"))) == {id_ for id_ in allowed if "sea" in id_}
    assert "sea/0.png" not in shown(crawl("/?liked=sea/0.png"))
    assert crawl("/photo?id=not-imported").status_code == 404
    first = crawl("/search?q=forest&sort=-price")
    rest = crawl("/search" + links(first, "?")[-1])
    assert "15 found" in rest.text
    assert [CATALOGUE[id_]["price"] for id_ in shown(first) + shown(rest)] == 10 * [30] + 5 * [8]
    assert "editorial (3)" in first.text
    assert len(shown(crawl("/search?q=forest&licence=editorial"))) == 3
    assert crawl("/file?id=sea/0.png").content == photo(0)
    assert crawl("/file?id=catalogue.csv").status_code == 404


def check_interactions(stocked, browser):
    seen = shown(browser.get("/"))
    browser.get("/photo", params={"id": seen[0]})
    pressed = dict(zip(seen[1:], ["like", "save", "purchase", "dislike"], strict=False))
    for image, interaction in pressed.items():
        assert image not in shown(browser.post("/interact", data={"id": image, "type": interaction}))
    assert browser.post("/interact?cheap=on", data={"id": seen[1], "type": "like"}).url.params["cheap"] == "on"
    assert browser.post("/interact", data={"id": seen[0], "type": "steal"}).status_code == 400

    browser.post("/sign-in", data={"name": "ann"})
    expected = dict.fromkeys(seen, "shown") | {seen[0]: "click"} | pressed
    assert browser.cookies["user"].startswith("account-")
    assert stocked.interactions(browser.cookies["user"]).items() >= expected.items()
    assert stocked.settle()["users"] == 1


def check_that_search_learns(stocked, browser):
    browser.post("/hide", data={"id": "forest/1.png"})
    address = "/search?q=forest <b>"
    before = browser.get(address)
    assert len(shown(before)) == 12
    assert "<b>Study" not in before.text
    assert "forest <b>" not in before.text

    assert len(shown(browser.get(links(before, "/photo")[-1]))) >= 12
    eventually(lambda: stocked.settle()["codes"])
    assert shown(browser.get(address))[0] == shown(before)[-1]


def test_a_like_counts_in_place_of_stars_and_not_beside_them(tmp_path):
    with Service(tmp_path, "--encoder", "none") as service:
        service.post("images", images=[{"id": id_, "vector": [1, id_]} for id_ in range(2)])
        service.rate([("ann", 0, 4)])
        service.interact([("ann", 0, "like"), ("ann", 1, "like")])
        assert service.interactions("ann") == {"1": "like"}
