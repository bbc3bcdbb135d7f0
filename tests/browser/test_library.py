"""The Library. The tests share a service: each has its own user, and one that changes images has its own folder."""

import csv
import json
import re
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.driving import cut_off, reconnect
from tests.photos import MARKUP_ID, photo
from tests.service import Service

KEY = "the-operators-own-secret"
PHOTOS = 120


def id_of(number):
    return f"home/{'sea' if number % 2 else 'hills'}/{number}.png"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Ten photos for each month of 2024, in the order of their numbers."""
    folder = tmp_path_factory.mktemp("library")
    for id_, seed in [(id_of(number), number) for number in range(PHOTOS)] + [(f"odd/{MARKUP_ID}", PHOTOS)]:
        (folder / "photos" / id_).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / id_).write_bytes(photo(seed))
    with Service(folder, folder / "photos", "--encoder", "classic", EYEFUL_API_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.settle()
        dates = [{"id": id_of(n), "fields": {"taken": f"2024-{1 + n // 10:02}-{1 + n % 10:02}"}} for n in range(PHOTOS)]
        service.http.patch("images?wait=true", json={"images": dates}).raise_for_status()
        yield service


@pytest.fixture
def open_at(blank_page, library, name):
    def open_at(query="folder=home"):
        for item, value in ("key", KEY), ("user", name):
            blank_page.add_init_script(f"localStorage.setItem('{item}', {json.dumps(value)})")
        blank_page.goto(f"{library.url}/#/library?{query}")
        expect(blank_page.locator(".tile").first).to_be_visible()
        return blank_page

    return open_at


def tile(page, number):
    return page.get_by_role("button", name=f"{number}.png", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, *numbers):
    expect(page.locator(".tile")).to_have_count(len(numbers))
    for place, number in enumerate(numbers):
        expect(page.locator(".tile .photo").nth(place)).to_have_attribute("aria-label", f"{number}.png")


def add(library, folder, *seeds):
    for seed in seeds:
        library.http.post("photos", files={"file": (f"{folder}/{seed}.png", photo(seed))}).raise_for_status()


def test_order_and_filters_are_in_the_address_and_back_undoes_each(open_at, library, name):
    library.rate([(name, id_of(21), 5), (name, id_of(25), 4), (name, id_of(23), 1), (name, id_of(22), 5)])
    page = open_at("")
    page.get_by_label("From", exact=True).fill("2024-03-01")
    page.get_by_label("To", exact=True).fill("2024-03-06")
    shows(page, 25, 24, 23, 22, 21, 20)
    page.get_by_label("Folder", exact=True).select_option("home/sea")
    shows(page, 25, 23, 21)
    page.get_by_label("Order", exact=True).focus()
    page.get_by_label("Order", exact=True).select_option("best")
    shows(page, 21, 25, 23)
    expect(page.get_by_label("Order", exact=True)).to_be_focused()
    page.get_by_label("My ratings", exact=True).select_option("4")
    shows(page, 21, 25)
    page.get_by_label("Words", exact=True).fill("25")
    page.keyboard.press("Enter")
    shows(page, 25)
    page.reload()
    shows(page, 25)
    expect(page.get_by_role("img", name="Your rating: 4 stars")).to_be_visible()
    page.go_back()
    shows(page, 21, 25)
    page.go_back()
    shows(page, 21, 25, 23)


@pytest.mark.parametrize("order", ["newest", "best"])
def test_a_place_far_down_outlasts_a_rating_find_similar_and_back(open_at, order):
    page = open_at(f"folder=home&order={order}")
    page.locator(".photo").first.press("End")
    last = page.locator(".tile").last.locator(".photo").get_attribute("aria-label").removesuffix(".png")
    tile(page, last).dblclick()
    page.keyboard.press("5")
    page.keyboard.press("Escape")
    expect(tile(page, last)).to_be_focused()
    expect(page.get_by_role("img", name="Your rating: 5 stars")).to_be_in_viewport()
    page.keyboard.press("Enter")
    button(page, "Find similar").click()
    expect(page.locator(".pick").first).to_be_visible()
    page.go_back()
    button(page, "Close").click()
    expect(tile(page, last)).to_be_in_viewport()
    expect(tile(page, last).locator("..")).to_have_attribute("aria-posinset", str(PHOTOS))


def test_a_month_is_jumped_to_and_keeps_its_place_when_photos_arrive_above_and_on_a_reload(open_at, library):
    page = open_at("order=oldest")
    months = page.get_by_label("Jump to a month")
    months.select_option(label="July 2024")
    expect(tile(page, 60)).to_be_in_viewport()
    add(library, "early", *range(200, 225))
    dates = [{"id": f"early/{seed}.png", "fields": {"taken": "1999-01-01"}} for seed in range(200, 225)]
    library.http.patch("images?wait=true", json={"images": dates}).raise_for_status()
    expect(tile(page, 60).locator("..")).to_have_attribute("aria-posinset", "86")
    expect(months).to_contain_text("January 1999")
    expect(tile(page, 60)).to_be_in_viewport()
    page.reload()
    expect(tile(page, 60)).to_be_in_viewport()


def test_it_follows_ratings_and_what_happened_during_an_outage(open_at, library, name):
    add(library, "fresh", 300, 301)
    page = open_at("folder=fresh&stars=none")
    tile(page, 301).click()
    page.keyboard.press("3")
    page.keyboard.press("Escape")
    shows(page, 300)
    cut_off(page)
    add(library, "fresh", 302)
    reconnect(page)
    shows(page, 302, 300)
    library.rate([(name, "fresh/300.png", 2)])
    shows(page, 302)


def test_photos_are_selected_by_click_shift_and_keys_and_stay_so_after_a_reload(open_at):
    page = open_at()
    tally = page.locator(".bulk").get_by_role("status")
    button(page, "Select 119.png").dblclick()
    expect(tally).to_have_text("1 selected")
    tile(page, 115).click(modifiers=["Shift"])
    expect(tally).to_have_text("5 selected")
    tile(page, 117).click()
    expect(tally).to_have_text("4 selected")
    page.reload()
    expect(tally).to_have_text("4 selected")
    expect(button(page, "Select 117.png")).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("Escape")
    tile(page, 119).focus()
    for key in "Space", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowLeft":
        page.keyboard.press(key)
    expect(tally).to_have_text("2 selected")
    page.keyboard.press("Control+a")
    expect(tally).to_have_text(f"{PHOTOS} selected")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_best_are_one_click_away_and_a_double_click_downloads_them_once(open_at, library, name):
    library.rate([(name, id_of(7), 5), (name, id_of(8), 1)])
    page = open_at()
    downloads = []
    page.on("request", lambda request: request.url.endswith("/downloads") and downloads.append(request))
    button(page, "My best 50").click()
    expect(page.locator(".photo").first).to_have_attribute("aria-label", "7.png")
    with page.expect_download() as originals:
        button(page, "Download").dblclick()
    with zipfile.ZipFile(originals.value.path()) as archive:
        assert archive.read("sea/7.png") == photo(7)
        assert (len(archive.namelist()), "hills/8.png" in archive.namelist()) == (50, False)
    with page.expect_download() as listed:
        button(page, "List").click()
    rows = list(csv.DictReader(listed.value.path().read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[0]["image"], rows[0]["rating"], len(downloads)) == (50, id_of(7), "5.0", 1)


def test_a_hidden_photo_leaves_other_tabs_and_is_found_again(open_at, library):
    add(library, "shy", 400, 401)
    page = open_at("folder=shy")
    other = page.context.new_page()
    other.goto(page.url)
    shows(other, 401, 400)
    button(page, "Select 401.png").click()
    button(page, "Hide").dblclick()
    shows(page, 400)
    shows(other, 400)
    page.get_by_role("link", name="Hidden", exact=True).click()
    expect(page.locator(".tile .ready")).to_have_count(1)
    tile(page, 401).click()
    button(page, "Unhide").click()
    expect(page.get_by_text("Nothing is hidden")).to_be_visible()
    button(page, "Undo").click()
    shows(page, 401)
    button(page, "Undo").press("Enter")
    page.go_back()
    shows(page, 401, 400)


def test_removing_asks_first_and_takes_only_uploads(open_at, library):
    add(library, "odd", 500)
    page = open_at("folder=odd")
    page.keyboard.press("Control+a")
    button(page, "Remove").dblclick()
    expect(page.get_by_role("dialog", name="Remove 1 upload?")).to_contain_text("Not touched: 1 photo")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert library.post("listings", folder="odd")["total"] == 2
    button(page, "Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Removed 1 upload")).to_be_visible()
    expect(tile(page, 500)).to_have_count(0)
    expect(button(page, MARKUP_ID)).to_be_visible()


def test_a_guest_may_select_and_list_but_not_fetch_or_change(blank_page, library):
    page = blank_page
    page.goto(f"{library.url}/#/invite?token={library.post('tokens', user='guest')['token']}")
    expect(page.get_by_text("Knows you")).to_be_visible()
    page.goto(f"{library.url}/#/library?folder=home&hidden=1")
    button(page, "Select 119.png").click()
    with page.expect_download() as listed:
        button(page, "List").click()
    assert "photos" not in listed.value.path().read_text("utf-8-sig")
    expect(page.get_by_text(re.compile("^(Download|Hide|Remove|Hidden|Add a folder)$"))).to_have_count(0)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_it_passes_an_accessibility_audit_and_fits_the_screen(open_at, blank_page, scheme, width):
    blank_page.set_viewport_size({"width": width, "height": 740})
    blank_page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page = open_at()
    button(page, "Select 119.png").click()
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
