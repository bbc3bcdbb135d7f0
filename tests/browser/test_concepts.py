"""The Concepts view. The tests share one service, and each has photos of its own."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.driving import enter, teach, until, visit
from tests.photos import MARKUP_NAME
from tests.service import Service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("concepts"), "--encoder", "none") as service:
        service.add(np.random.default_rng(0).normal(size=(400, 64)))
        yield service


@pytest.fixture
def page(blank_page, service):
    enter(blank_page, service.url)
    visit(blank_page, "Concepts")
    return blank_page


def named_code(service, name, images):
    before = {each["code"] for each in service.pages("codes")}
    teach(service, images[0], list(images[1:]))
    [code] = {each["code"] for each in service.pages("codes")} - before
    service.http.patch("codes?wait=true", json={"code": code, "name": name}).raise_for_status()
    return code


def audit(page):
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()


def test_a_concept_opens_in_full_and_loses_one_photo(page, service):
    code = named_code(service, MARKUP_NAME, range(251))

    def members():
        return [each["image"] for each in service.get("codes/images", code=code, n=1000)["images"]]

    *rest, last = members()
    page.get_by_role("button", name=f"Open {MARKUP_NAME}").dblclick()
    expect(page.get_by_role("heading", name=MARKUP_NAME)).to_be_visible()
    taking = page.get_by_role("button", name=f"Take {last} out")
    until(page, lambda: page.mouse.wheel(0, 100_000) or taking.count())
    page.reload()
    taking.dblclick()
    page.get_by_role("dialog").get_by_role("button", name="Take out").dblclick()
    expect(taking).to_have_count(0)
    expect(page.get_by_role("button", name=rest[-1], exact=True)).to_be_in_viewport()
    assert len(rest) > 200
    assert members() == rest
    audit(page)
    page.go_back()
    expect(page.get_by_role("button", name=f"Open {MARKUP_NAME}")).to_be_focused()


def test_merging_named_concepts_asks_which_name_stays(page, service):
    named_code(service, "Cats", range(300, 306))
    named_code(service, "Kittens", range(310, 313))
    for name in "Cats", "Kittens":
        page.get_by_role("checkbox", name=f"Choose {name}").check()
    page.reload()
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_role("group", name="Which name stays?")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("button", name="Merge").dblclick()
    page.get_by_role("radio", name="Kittens").check()
    audit(page)
    page.get_by_role("dialog").get_by_role("button", name="Merge").dblclick()
    expect(page.get_by_role("button", name="Open Cats")).to_have_count(0)
    [merged] = [each for each in service.pages("codes") if each["name"] in ("Cats", "Kittens")]
    assert merged["name"] == "Kittens"
    assert {"301", "311"} < {each["image"] for each in merged["images"]}
