"""Culling on the page. The tests share one service, and each has a user of its own."""

import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from stream_app.photos.statements import stars_of
from tests.browser.driving import enter, visit
from tests.photos import frame
from tests.service import Service

SHOOT = "<b id=pwned>shoot & é"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Four bursts of three frames, of which the first is the sharp one."""
    place = tmp_path_factory.mktemp("cull")
    (shoot := place / "photos" / SHOOT).mkdir(parents=True)
    for scene in range(4):
        for step in range(3):
            (shoot / f"{scene}-{step}.jpg").write_bytes(frame(scene, 200 * scene + step, blur=1.2 if step else 0))
    with Service(place, shoot.parent, "--encoder", "classic") as service:
        service.shoot = shoot
        service.settle()
        yield service


@pytest.fixture
def page(blank_page, service, name):
    enter(blank_page, service.url, name)
    visit(blank_page, "Cull")
    blank_page.get_by_label("Shoot").select_option(SHOOT)
    blank_page.get_by_label("How many").fill("4")
    blank_page.get_by_role("button", name="Cull").click()
    expect(blank_page.get_by_role("button", name="Zoom 0-0.jpg")).to_be_focused()
    return blank_page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def shows_pick(page, file):
    expect(page.locator(".frame.kept .file > :first-child")).to_have_text([file])


def test_a_swap_by_keyboard_outlasts_a_reload_is_undone_and_stores_no_stars(page, service, name):
    expect(page.locator(".frame.kept")).to_contain_text("The best of its burst")
    press(page, "ArrowDown", "ArrowRight", "k", "k")
    shows_pick(page, "1-1.jpg")
    press(page, "ArrowRight", "k")
    expect(page.locator(".frame.kept")).to_have_count(2)
    press(page, "ArrowLeft", "x", "ArrowRight")
    shows_pick(page, "1-2.jpg")
    assert service.interactions(name) == {f"{SHOOT}/1-2.jpg": "keep"}
    assert service.ratings(name) == {}

    page.reload()
    shows_pick(page, "1-2.jpg")
    expect(page.get_by_role("button", name="Zoom 1-2.jpg")).to_be_focused()
    expect(page.get_by_text("4 picks of 12")).to_be_visible()
    press(page, "z", "z")
    shows_pick(page, "1-1.jpg")
    press(page, "z")
    shows_pick(page, "1-0.jpg")
    assert service.interactions(name) == {}


def test_a_double_click_swaps_once_and_back_returns_to_the_burst(page, service, name):
    page.get_by_role("button", name="Burst 3:").dblclick()
    page.get_by_role("button", name="Swap in 2-1.jpg").dblclick(delay=150)
    shows_pick(page, "2-1.jpg")
    visit(page, "For you")
    page.go_back()
    shows_pick(page, "2-1.jpg")
    page.get_by_role("button", name="Undo").click()
    shows_pick(page, "2-0.jpg")
    assert service.interactions(name) == {}


def test_picks_and_decisions_outlast_ratings_and_leaving_until_new_picks_are_asked_for(page, service, name):
    page.get_by_role("button", name="Drop 0-0.jpg").click()
    expect(page.get_by_text("3 picks of 12")).to_be_visible()
    stars = {f"{SHOOT}/1-0.jpg": 1, f"{SHOOT}/1-1.jpg": 5}
    service.rate([(name, image, rating) for image, rating in stars.items()])
    visit(page, "For you")
    page.goto(f"{service.url}/#/cull")
    expect(page.get_by_label("How many")).to_have_value("4")
    page.get_by_role("button", name="Burst 2:").click()
    shows_pick(page, "1-0.jpg")
    page.get_by_role("button", name="Pick again").click()
    page.get_by_role("dialog").get_by_role("button", name="Pick").click()
    shows_pick(page, "1-1.jpg")
    page.get_by_role("button", name="Burst 1:").click()
    expect(page.get_by_text("Dropped by you")).to_be_visible()
    assert service.ratings(name) == stars


def test_zoom_shows_the_same_spot_of_every_frame_through_a_reload(page):
    def spots():
        expect(page.locator(".detail .ready img")).to_have_count(3)
        return set(page.locator(".detail img").evaluate_all("all => all.map(each => each.src.split('&x=')[1])"))

    photo = page.get_by_role("button", name="Zoom 0-1.jpg")
    box = photo.bounding_box()
    photo.click(position={"x": box["width"] / 4, "y": box["height"] / 2})
    [clicked] = spots()
    assert float(clicked.split("&")[0]) == pytest.approx(0.25, abs=0.01)
    press(page, "Shift+ArrowRight")
    [panned] = spots()
    assert float(panned.split("&")[0]) == pytest.approx(0.3, abs=0.01)
    page.reload()
    assert spots() == {panned}
    press(page, "Escape")
    expect(page.locator(".detail img")).to_have_count(0)


def test_the_picks_are_downloaded_and_written_only_once_that_is_confirmed(page, service):
    press(page, "ArrowRight", "k")
    picks = ["0-1.jpg", "1-0.jpg", "2-0.jpg", "3-0.jpg"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert sorted(archive.namelist()) == picks

    page.get_by_role("button", name="Write XMP").dblclick()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert not list(service.shoot.glob("*.xmp"))
    page.get_by_role("button", name="Write XMP").click()
    page.get_by_role("dialog").get_by_role("button", name="Write").click()
    expect(page.get_by_text("Marked 4 picks in XMP.")).to_be_visible()
    assert sorted(each.stem for each in service.shoot.glob("*.xmp")) == picks
    assert stars_of(service.shoot / "0-1.jpg.xmp").is_prediction


def test_it_passes_an_audit_and_fits_in_both_themes(page):
    for scheme, width in ("light", 1280), ("dark", 320):
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()
