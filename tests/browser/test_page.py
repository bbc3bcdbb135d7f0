import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.driving import enter, hand_over, teach, visit
from tests.photos import MARKUP_ID, MARKUP_NAME, photo
from tests.service import Service


def test_an_empty_library_takes_dropped_photos_and_names_a_bad_one(blank_page, tmp_path):
    with Service(tmp_path, "--encoder", "classic") as service:
        enter(blank_page, service.url)
        expect(blank_page.get_by_text("Drop photos here")).to_be_visible()
        hand_over(blank_page, "drop", [("same.png", photo(1)), ("same.png", photo(2)), ("notes.txt", b"text")])
        expect(blank_page.get_by_role("alert")).to_contain_text("Could not add 1 file: notes.txt")
        expect(blank_page.get_by_text("Knows you")).to_be_visible()
        assert service.get("status")["images"] == 2


def test_concepts_are_opened_named_merged_and_deleted(page, service):
    teach(service, "1.png", [MARKUP_ID, "2.png", "3.png"])
    teach(service, "4.png", ["5.png", "6.png"])
    teach(service, "7.png", ["8.png"])
    visit(page, "Concepts")
    cards = page.locator(".concept")
    cards.first.get_by_role("button").click()
    expect(page.locator(".score")).to_have_text(["1×"] * 3)  # noqa: RUF001
    page.go_back()
    cards.first.get_by_role("textbox").fill(MARKUP_NAME)
    page.keyboard.press("Enter")

    for chosen, verb, left in ((0, 1), "Merge", 2), ((1,), "Delete", 1):
        for place in chosen:
            cards.nth(place).get_by_role("checkbox").check()
        page.get_by_role("button", name=verb).click()
        page.get_by_role("dialog").get_by_role("button", name=verb).click()
        expect(cards).to_have_count(left)
    expect(cards.get_by_role("textbox")).to_have_value(MARKUP_NAME)
    expect(cards).to_contain_text("5 photos")


def test_the_api_reference_loads_from_the_service_alone_and_can_call_it(blank_page, service):
    blank_page.goto(service.url + "/docs")
    blank_page.get_by_text("/v1/status").click()
    blank_page.get_by_role("button", name="Try it out").click()
    blank_page.get_by_role("button", name="Execute").click()
    expect(blank_page.locator(".live-responses-table")).to_contain_text('"images": 40')


def test_a_grid_of_100_000_keeps_shapes_and_holds_few_elements(page):
    aspects = np.random.default_rng(0).choice([0.667, 1, 1.5, 2.4], 100_000).tolist()
    results = [{"image": str(key), "aspect": aspect} for key, aspect in enumerate(aspects)]
    listing = {"results": results, "total": len(results), "months": [], "folders": []}
    page.route("**/v1/listings", lambda route: route.fulfill(json=listing))
    visit(page, "Library")
    page.locator(".photo").first.press("End")
    expect(page.get_by_role("button", name="99999", exact=True)).to_be_in_viewport()
    shapes = page.locator(".tile").evaluate_all(
        "all => all.map(t => [t.ariaPosInSet - 1, t.offsetWidth / t.offsetHeight])"
    )
    assert 10 < len(shapes) < 120
    assert all(shape == pytest.approx(aspects[key], rel=0.02) for key, shape in shapes)


def test_thumbnails_have_validators(service):
    first = service.http.get("thumbnails", params={"id": MARKUP_ID})
    again = service.http.get("thumbnails", params={"id": MARKUP_ID}, headers={"If-None-Match": first.headers["etag"]})
    assert (first.status_code, again.status_code) == (200, 304)
