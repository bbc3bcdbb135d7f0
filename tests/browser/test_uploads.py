"""Uploads. The tests share a service, and each adds photos of its own."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import cut_off, enter, hand_over, reconnect, until
from tests.photos import MARKUP_ID, photo
from tests.service import Service


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    (photos / "own.png").write_bytes(photo(0))
    with Service(tmp_path_factory.mktemp("uploads"), photos, "--encoder", "classic") as service:
        service.settle()
        yield service


def open_at(page, library, view):
    enter(page, f"{library.url}/#/{view}")
    expect(page.locator(".tile").first).to_be_visible()


def ids(library, **asked):
    return {each["image"] for each in library.post("listings", **asked)["results"]}


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def drop_from_disk(page, path):
    """Only the browser itself can make a drop that holds a folder."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in "dragEnter", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 500, "data": data})


def test_a_folder_dropped_on_search_is_added_under_its_name(blank_page, library, tmp_path):
    files = {"a.png": photo(1), "day 2/a.png": photo(2), "a.xmp": b"<x/>", ".thumbs/a.png": photo(3)}
    open_at(blank_page, library, "search")
    drop_from_disk(blank_page, make(tmp_path / "Oslo", files))
    expect(blank_page.get_by_text("Added 2 photos. Left out 1 other file.")).to_be_visible()
    assert ids(library, folder="uploads/Oslo") == {"uploads/Oslo/a.png", "uploads/Oslo/day 2/a.png"}
    expect(blank_page.get_by_role("button", name="a.png")).to_have_count(2)
    blank_page.get_by_role("link", name="Show").click()
    expect(blank_page.get_by_label("Folder", exact=True)).to_contain_text("uploads/Oslo/day 2 (1)")


def test_a_chosen_folder_keeps_its_name_too(blank_page, library, tmp_path):
    open_at(blank_page, library, "library")
    with blank_page.expect_file_chooser() as chooser:
        blank_page.get_by_role("button", name="Add a folder").click()
    chooser.value.set_files(make(tmp_path / "Rome", {MARKUP_ID: photo(10)}))
    expect(blank_page.get_by_role("button", name=MARKUP_ID, exact=True)).to_be_visible()
    assert ids(library, folder="uploads/Rome") == {f"uploads/Rome/{MARKUP_ID}"}


def test_nothing_is_doubled_or_replaced_even_when_dropped_twice(blank_page, library):
    open_at(blank_page, library, "library")
    files = [("copy.png", photo(0)), ("twin.png", photo(20)), ("twin.png", photo(21))]
    held = []
    blank_page.route(
        lambda url: "/v1/photos" in url, lambda route: held.append(route) if not held else route.continue_()
    )
    hand_over(blank_page, "drop", files)
    hand_over(blank_page, "drop", files)
    until(blank_page, lambda: held)[0].continue_()
    expect(blank_page.get_by_text("Added 2 photos. The library already had 4.")).to_be_visible()
    assert ids(library, text="twin") == {"uploads/twin.png", "uploads/twin (2).png"}
    assert not ids(library, text="copy")


def test_an_upload_waits_out_an_outage_and_its_failures_are_named(blank_page, library):
    open_at(blank_page, library, "library")
    cut_off(blank_page)
    hand_over(blank_page, "drop", [("late.png", photo(30))] + [(f"{number}.txt", b"text") for number in range(9)])
    expect(blank_page.get_by_text("Adding photo 1 of 10")).to_be_visible()
    reconnect(blank_page)
    expect(blank_page.get_by_text("Added 1 photo.")).to_be_visible()
    expect(blank_page.get_by_role("alert")).to_contain_text("Could not add 9 files: 0.txt")
    expect(blank_page.get_by_role("alert")).to_contain_text("8.txt")
    hand_over(blank_page, "drop", [("later.png", photo(31))])
    expect(blank_page.get_by_role("alert")).to_have_count(0)


def test_a_reload_during_an_upload_is_asked_about_and_then_says_what_is_left(blank_page, library):
    page = blank_page.context.new_page()  # The first page counts any dialog as a fault.
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.type) or dialog.accept())
    open_at(page, library, "library")
    page.get_by_role("heading", name="Library").click()  # A browser asks only once the page has been touched.
    page.route(lambda url: "second" in url, lambda route: None)
    hand_over(page, "drop", [("first.png", photo(40)), ("second.png", photo(41)), ("third.png", photo(42))])
    expect(page.get_by_text("Adding photo 2 of 3")).to_be_visible()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("cut off at second.png, with 2 photos to go")
    assert asked == ["beforeunload"]
