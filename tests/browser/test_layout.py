import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.driving import SHARED_PHOTOS, picks, teach, until, visit
from tests.photos import MARKUP_ID, MARKUP_NAME


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_view_passes_an_accessibility_audit_and_fits_the_screen(page, service, scheme, width):
    def audit():
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    teach(service, "1.png", ["2.png"])
    service.rate([(user, MARKUP_ID, 5) for user in (MARKUP_NAME, *range(4))])
    service.settle()
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    audit()
    for name, part in ("Concepts", ".concept"), ("Taste", ".topic"), ("Live", "td"), ("For you", ".photo"):
        visit(page, name)
        expect(page.locator(part).first).to_be_visible()
        audit()
    page.locator(".photo").first.click()
    expect(page.locator(".because li")).to_be_visible()
    audit()
    page.get_by_role("button", name="Find similar").click()
    picks(page)
    audit()
    page.locator(".person").click()
    expect(page.get_by_role("group", name="Known names")).to_be_visible()
    audit()


# The controls that are under 44 pixels, outside the window, or under something else.
AWKWARD = """(selector) => [...document.querySelectorAll(selector)].filter((control) => {
    const { x, y, width, height, right, bottom } = control.getBoundingClientRect();
    const isOnTop = control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    return width && (Math.min(width, height) < 44 || right > innerWidth || bottom > innerHeight || !isOnTop);
}).map((control) => control.ariaLabel ?? control.textContent)"""


@pytest.mark.parametrize(("width", "height"), [(320, 568), (568, 320), (844, 390)])
def test_a_phone_has_every_control_in_reach_while_photos_are_indexed(tab, shared, width, height):
    status = shared.get("status") | {"indexing": 60}
    tab.set_viewport_size({"width": width, "height": height})
    tab.route("**/v1/status", lambda route: route.fulfill(json=status))
    expect(tab.get_by_text(f"Indexing: {SHARED_PHOTOS} photos ready, 60 to go")).to_be_visible()
    tab.keyboard.press("4")
    until(tab, lambda: tab.evaluate("document.documentElement.scrollHeight") <= height)
    assert tab.evaluate(AWKWARD, "main button") == []
    assert tab.locator(".stage").bounding_box()["height"] > 180
    tab.goto(f"{shared.url}/#/search?image=1.png")
    tab.locator(".tile").first.wait_for()
    assert tab.evaluate(AWKWARD, ".searchbar :is(input, button), .actions button") == []
    assert tab.locator(".wrong").first.bounding_box()["width"] >= 44
