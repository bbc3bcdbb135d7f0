from urllib.parse import urlencode

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import SHARED_PHOTOS, enter, hand_over, picks, visit
from tests.photos import MARKUP_ID, photo
from tests.service import Service


def test_a_search_is_refined_by_keyboard_and_back_returns_to_each_step(page, service):
    page.set_viewport_size({"width": 1280, "height": 1600})
    page.goto(f"{service.url}/#/taste?{urlencode({'photo': MARKUP_ID})}")
    page.get_by_role("button", name="Find similar").click()
    expect(page.get_by_role("heading", name=f"Like {MARKUP_ID}")).to_be_visible()
    first = picks(page)
    page.locator(".pick").first.focus()
    for key in "Space", "ArrowRight", "Space", "ArrowRight", "x", "Tab", "Tab", "Tab", "Tab":
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("2 picked, 1 wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your picks, and then")).to_be_visible()
    second = picks(page)
    assert second[:2] == first[:2]
    assert not {MARKUP_ID, *first[:3]} & {*second[2:]}

    page.locator(".pick").nth(2).click()
    page.get_by_role("button", name="Refine").click()
    expect(page.get_by_role("button", name="Refine")).to_be_disabled()
    service.settle()
    assert service.get("codes")["codes"][0]["confidence"] == 3
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("3 picked")
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("2 picked, 1 wrong")
    assert picks(page) == first


@pytest.mark.parametrize("kind", ["drop", "paste"])
def test_a_search_by_a_file_finds_its_copy_and_adds_nothing(tab, shared, kind):
    visit(tab, "Search")
    hand_over(tab, kind, [("query.png", photo(7))])
    assert picks(tab)[0] == "7.png"
    assert shared.get("status")["images"] == SHARED_PHOTOS


@pytest.mark.models
def test_a_search_by_words(blank_page, tmp_path):
    for colour in "red", "green", "blue":
        Image.new("RGB", (64, 48), colour).save(tmp_path / f"{colour}.png")
    with Service(tmp_path, tmp_path) as service:
        service.settle()
        enter(blank_page, f"{service.url}/#/search")
        blank_page.get_by_label("Search by words").fill("plain blue <b id=pwned>")
        blank_page.keyboard.press("Enter")
        assert picks(blank_page)[0] == "blue.png"


def search(tab, shared):
    """Opens a search, and returns the list that the bodies of its selections go to."""
    selections = []
    tab.on("request", lambda request: "/selections" in request.url and selections.append(request.post_data_json))
    tab.goto(f"{shared.url}/#/search?image=9.png")
    return selections


def refine(tab, click="click"):
    with tab.expect_response(lambda answer: "/selections" in answer.url and answer.request.post_data_json["n"] > 1):
        getattr(tab.get_by_role("button", name="Refine"), click)()
    expect(tab.get_by_role("button", name="Refine")).to_be_disabled()


def test_a_double_click_on_refine_rejects_nothing_and_the_pick_stays_in_sight(tab, shared):
    selections = search(tab, shared)
    pick = picks(tab)[1]
    tab.locator(".pick").nth(1).click()
    refine(tab, "dblclick")
    expect(tab.get_by_role("button", name=f"Pick {pick}", exact=True)).to_have_attribute("aria-pressed", "true")
    assert picks(tab)[0] == pick
    assert [(each["selected"], each["rejected"]) for each in selections] == 2 * [([pick], [])]


def test_a_pick_that_is_taken_back_after_back_and_a_reload_is_withdrawn(tab, shared):
    selections = search(tab, shared)
    first, second = picks(tab)[:2]
    tab.locator(".pick").first.click()
    refine(tab)
    tab.go_back()
    tab.reload()
    expect(tab.get_by_role("status")).to_have_text("1 picked")
    tab.locator(".pick").first.click()
    tab.locator(".pick").nth(1).click()
    refine(tab)
    assert (selections[2]["withdrawn"], selections[-1]["selected"]) == ([first], [second])


def test_an_expired_search_is_refined_in_a_new_session(tab, shared):
    selections = search(tab, shared)
    tab.route("**/v1/selections", lambda route: route.fulfill(status=404, json={"detail": "expired"}), times=1)
    tab.locator(".pick").first.click()
    refine(tab)
    assert len({each["session"] for each in selections}) == 2
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_none_of_these_holds_for_one_search_and_what_was_taught_can_be_forgotten(page, service):
    def search_again():
        service.settle()
        page.goto(f"{service.url}/#/taste?{urlencode({'photo': MARKUP_ID})}")
        page.get_by_role("button", name="Find similar").click()
        expect(page.get_by_text("Pick the ones that you mean")).to_be_visible()
        return picks(page)

    page.set_viewport_size({"width": 1280, "height": 1600})
    first = search_again()
    page.locator(".wrong").first.click(force=True)
    page.get_by_role("button", name="None of these").click()
    expect(page.get_by_text("Other photos, then")).to_be_visible()
    assert set(search_again()) >= set(first[1:12])
    assert first[0] not in picks(page)

    page.get_by_text("You have taught this search 1 wrong photo").click()
    page.get_by_role("button", name="Forget this").click()
    expect(page.get_by_text("You have taught")).to_be_hidden()
    assert picks(page) == first
