import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.browser.driving import cut_off, on_stage, picks, reconnect, visit
from tests.photos import MARKUP_ID, MARKUP_NAME


def test_for_you_follows_ratings_and_a_photo_can_be_opened_rated_and_explained(page, service):
    visit(page, "For you")
    expect(page.locator(".score").first).to_have_text("3.0")
    service.rate([(MARKUP_NAME, MARKUP_ID, 5), (MARKUP_NAME, "1.png", 1)])
    expect(page.get_by_text("going by your 2 ratings")).to_be_visible()

    page.locator(".photo").first.click()
    best, dialog = on_stage(page), page.get_by_role("dialog")
    expect(dialog.get_by_alt_text(MARKUP_ID)).to_be_visible()
    page.keyboard.press("4")
    expect(dialog.get_by_role("button", name="4 stars")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    expect(page.get_by_text("going by your 3 ratings")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(f"^{best},"))).to_have_count(0)

    page.keyboard.press("Enter")
    dialog.get_by_role("button", name="Find similar").click()
    assert len(picks(page)) == 24
    page.go_back()
    dialog.get_by_role("button", name="Close").click()
    expect(page.get_by_role("heading", name="For you")).to_be_visible()


def test_taste_and_live_show_the_model_and_the_unreadable_files(page, service):
    visit(page, "Live")
    expect(page.get_by_role("cell", name="<i id=pwned>broken.jpg")).to_be_visible()
    service.rate([(MARKUP_NAME, f"{seed}.png", 1 + seed % 5) for seed in range(1, 15)])
    expect(page.get_by_role("img", name=re.compile(r"Events: .* at most [1-9]"))).to_be_visible()
    expect(page.get_by_role("img", name=re.compile(r"Prediction error: [\d.]+ now"))).to_be_visible()
    service.rate([(other, "1.png", 3) for other in range(4)])
    service.settle()
    visit(page, "Taste")
    expect(page.get_by_role("heading", name="Everyone")).to_be_visible()
    expect(page.get_by_role("heading", name="You like these more")).to_be_visible()
    expect(page.locator(".strip .ready")).to_have_count(30)


def test_a_grid_shows_ratings_from_another_tab_and_drops_a_photo_hidden_elsewhere(tab, shared):
    tab.goto(f"{shared.url}/#/search?image=20.png")
    first, second = picks(tab)[:2]
    other = tab.context.new_page()
    other.goto(f"{shared.url}/#/rate?{urlencode({'image': first})}")
    other.get_by_role("button", name="2 stars").click()
    expect(tab.locator(".tile").first.get_by_role("img", name="Your rating: 2 stars")).to_be_visible()
    shared.http.patch("images", json={"images": [{"id": second, "hidden": True}]}).raise_for_status()
    try:
        expect(tab.get_by_role("button", name=f"Pick {second}", exact=True)).to_have_count(0)
    finally:
        shared.http.patch("images?wait=true", json={"images": [{"id": second, "hidden": False}]}).raise_for_status()


def test_taste_and_an_open_photo_follow_ratings_from_elsewhere(tab, shared, name):
    tab.goto(f"{shared.url}/#/taste?photo=1.png")
    expect(tab.get_by_text("Not rated")).to_be_visible()
    shared.rate([(name, "1.png", 5), (name, "2.png", 1)])
    expect(tab.get_by_role("button", name="5 stars")).to_have_attribute("aria-pressed", "true")
    expect(tab.get_by_text("You gave 5 stars")).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.get_by_text("Going by your 2 ratings")).to_be_visible()


def test_taste_and_why_give_the_services_descriptions(tab, shared):
    described = {"more": {"words": ["sea", "fog"], "images": ["1.png"]}, "less": {"words": [], "images": ["2.png"]}}
    explanation = shared.get("explanation", user="nobody", image="1.png") | {"flaws": ["worse frame of a burst"]}
    tab.route("**/v1/taste*", lambda route: route.fulfill(json=described | {"ratings": 2, "topics": []}))
    tab.route("**/v1/explanation*", lambda route: route.fulfill(json=explanation))
    visit(tab, "Taste")
    expect(tab.get_by_role("heading", name="You like more: sea, fog")).to_be_visible()
    tab.locator(".photo").first.click()
    expect(tab.get_by_text("Its burst has a better frame")).to_be_visible()


def test_a_view_and_tiles_that_failed_come_back_after_the_outage(tab):
    cut_off(tab)
    visit(tab, "For you")
    expect(tab.get_by_text("That did not work")).to_be_visible()
    tab.route("**/v1/thumbnails*", lambda route: route.abort())
    reconnect(tab)
    expect(tab.locator(".missing").first).to_be_visible()
    tab.unroute("**/v1/thumbnails*")
    expect(tab.locator(".missing")).to_have_count(0)
    expect(tab.locator(".tile .ready").first).to_be_visible()


def test_live_lists_other_unreadable_files_after_an_outage(tab):
    visit(tab, "Live")
    expect(tab.get_by_text("Every file could be read")).to_be_visible()
    cut_off(tab)
    tab.route("**/v1/skipped*", lambda route: route.fulfill(json={"files": [{"file": "new.jpg", "cause": "empty"}]}))
    reconnect(tab)
    expect(tab.get_by_role("cell", name="new.jpg")).to_be_visible()
