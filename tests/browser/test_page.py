import base64
import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from tests.photos import MARKUP_ID, MARKUP_NAME, photo
from tests.service import Service, eventually, ok

HAND_OVER = """([kind, files]) => {
    const transfer = new DataTransfer();
    for (const [name, content] of files) {
        transfer.items.add(new File([Uint8Array.from(atob(content), (each) => each.charCodeAt(0))], name));
    }
    const [Kind, field] = kind === "drop" ? [DragEvent, "dataTransfer"] : [ClipboardEvent, "clipboardData"];
    document.body.dispatchEvent(new Kind(kind, { [field]: transfer, bubbles: true }));
}"""


def hand_over(page, kind, files):
    page.evaluate(HAND_OVER, [kind, [(name, base64.b64encode(content).decode()) for name, content in files]])


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page).to_have_title(f"{name} · Eyeful")


def enter(page, url, name="Ann"):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def on_stage(page):
    return page.locator(".stage img:not([alt=''])").get_attribute("alt")


def picks(page):
    expect(page.locator(".pick").first).to_be_visible()
    return [
        label.removeprefix("Pick ") for label in page.locator(".pick").evaluate_all("all => all.map(b => b.ariaLabel)")
    ]


def until(page, condition):
    """Lets the browser's routes run while it waits."""
    return eventually(lambda: page.wait_for_timeout(10) or condition())


def teach(service, query, selected):
    service.post("selections", session=service.post("sessions", image=query, n=1)["session"], selected=selected)


def test_an_empty_library_takes_dropped_photos_and_names_a_bad_one(blank_page, tmp_path):
    with Service(tmp_path, "--encoder", "classic") as service:
        enter(blank_page, service.url)
        expect(blank_page.get_by_text("Drop photos here")).to_be_visible()
        hand_over(blank_page, "drop", [("same.png", photo(1)), ("same.png", photo(2)), ("notes.txt", b"text")])
        expect(blank_page.get_by_role("alert")).to_contain_text("Could not add 1 file: notes.txt")
        expect(blank_page.get_by_text("Knows you")).to_be_visible()
        assert service.get("status")["images"] == 2


def test_a_library_being_indexed_shows_its_progress(page, service):
    status = service.get("status") | {"indexing": 60}
    page.route("**/v1/status", lambda route: route.fulfill(json=status))
    expect(page.get_by_text("Indexing: 40 photos ready, 60 to go")).to_be_visible()


def test_rating_by_keys_with_skip_and_undo(page, service):
    expect(page.locator(".person")).to_contain_text(MARKUP_NAME)
    first = on_stage(page)
    page.keyboard.press("5")
    second = on_stage(page)
    expect(page.get_by_role("status")).to_contain_text("You gave 5 stars; it predicted 3.0")
    expect(page.locator(".known")).to_contain_text("from 1 rating")
    page.keyboard.press("s")
    third = on_stage(page)
    page.keyboard.press("2")
    expect(page.locator(".known")).to_contain_text("from 2 ratings")
    assert service.ratings(MARKUP_NAME) == {first: 5, third: 2}
    assert len({first, second, third}) == 3

    page.keyboard.press("z")
    expect(page.locator(".known")).to_contain_text("from 1 rating")
    assert on_stage(page) == third
    page.keyboard.press("4")
    until(page, lambda: service.ratings(MARKUP_NAME) == {first: 5, third: 4})


def test_ratings_given_offline_are_shown_kept_and_sent_after_a_reload(page, service):
    until(page, lambda: page.evaluate("performance.getEntries().filter((e) => e.name.includes('thumb')).length") >= 8)
    page.route("**/v1/**", lambda route: route.abort())
    given = {}
    for stars in 5, 1:
        given[on_stage(page)] = stars
        page.keyboard.press(str(stars))
    expect(page.locator(".stage .ready")).to_have_count(2)  # The next photo was already loaded.
    expect(page.get_by_text("2 ratings not sent yet")).to_be_visible()
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    page.reload()
    page.unroute("**/v1/**")
    until(page, lambda: service.ratings(MARKUP_NAME) == given)
    expect(page.locator(".notice")).to_have_count(0)


def test_a_refused_rating_is_shown(page):
    page.route("**/v1/events*", lambda route: route.fulfill(status=400, json={"detail": "<b id=pwned>no"}))
    page.keyboard.press("3")
    expect(page.get_by_role("alert")).to_contain_text("was refused: <b id=pwned>no")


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


def test_a_search_is_refined_by_keyboard_and_back_returns_to_each_step(page, service):
    visit(page, "Search")
    page.set_viewport_size({"width": 1280, "height": 1600})
    page.get_by_role("button", name=MARKUP_ID).click()
    page.get_by_role("button", name="Find similar").click()
    expect(page.get_by_role("heading", name=f"Like {MARKUP_ID}")).to_be_visible()
    first = picks(page)
    page.locator(".pick").first.focus()
    for key in "Space", "ArrowRight", "Space", "ArrowRight", "x", "Tab", "Tab", "Tab":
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
def test_a_search_by_a_file_finds_its_copy_and_adds_nothing(page, service, kind):
    visit(page, "Search")
    hand_over(page, kind, [("query.png", photo(7))])
    assert picks(page)[0] == "7.png"
    assert service.get("status")["images"] == 40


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


def test_concepts_are_opened_named_merged_and_deleted(page, service):
    teach(service, "1.png", [MARKUP_ID, "2.png", "3.png"])
    teach(service, "4.png", ["5.png", "6.png"])
    teach(service, "7.png", ["8.png"])
    visit(page, "Concepts")
    cards = page.locator(".concept")
    cards.first.get_by_role("button").click()
    expect(page.get_by_role("dialog").locator(".score")).to_have_text(["1×"] * 3)  # noqa: RUF001
    page.keyboard.press("Escape")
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


def test_taste_and_live_show_the_model_and_the_unreadable_files(page, service):
    visit(page, "Live")
    expect(page.get_by_role("cell", name="<i id=pwned>broken.jpg")).to_be_visible()
    service.rate([(MARKUP_NAME, f"{seed}.png", 1 + seed % 5) for seed in range(1, 15)])
    expect(page.get_by_role("img", name=re.compile(r"Events: .* at most [1-9]"))).to_be_visible()
    expect(page.get_by_role("img", name=re.compile(r"Prediction error: [\d.]+ now"))).to_be_visible()
    service.rate([(other, "1.png", 3) for other in range(4)])
    service.settle()
    visit(page, "Taste")
    expect(page.get_by_role("img", name="Your mix: Taste A 100%")).to_be_visible()
    expect(page.get_by_role("heading", name="You like these more")).to_be_visible()
    expect(page.locator(".strip .ready")).to_have_count(30)


def test_a_key_is_asked_for_and_thumbnails_still_load(blank_page, tmp_path):
    (tmp_path / "a.png").write_bytes(photo(1))
    with Service(tmp_path, tmp_path, "--encoder", "classic", "--scale", "likes", EYEFUL_API_KEY="right") as service:
        blank_page.goto(service.url)
        for key in "wrong", "right":
            blank_page.get_by_label("Key").fill(key)
            blank_page.keyboard.press("Enter")
            expect(blank_page.get_by_text("not right" if key == "wrong" else "Your name")).to_be_visible()
        blank_page.keyboard.type("Ann\n")
        expect(blank_page.locator(".stage .ready")).to_have_count(2)
        blank_page.get_by_role("button", name="Like").click()
        expect(blank_page.get_by_text("Nothing left to rate")).to_be_visible()
        service.http.headers["Authorization"] = "Bearer right"
        assert eventually(lambda: service.ratings("Ann")) == {"a.png": 1}


def test_with_likes_a_recommendation_says_why_and_the_page_sends_interactions(blank_page, tmp_path):
    page = blank_page
    for seed in range(12):
        (tmp_path / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, tmp_path, "--encoder", "classic", "--scale", "likes") as service:
        service.settle()
        service.interact([(user, "3.png", "like") for user in range(6)])
        service.settle()
        enter(page, service.url)
        visit(page, "For you")
        tile = page.get_by_role("listitem").filter(has=page.get_by_role("button", name="3.png, popular"))
        expect(tile).to_have_text("popular")
        tile.click()
        for name, type_ in ("Like", "like"), ("Pass", "shown"):
            with page.expect_request(lambda request, type_=type_: f'"type":"{type_}"' in (request.post_data or "")):
                page.get_by_role("button", name=name).click()
            eventually(lambda type_=type_: service.interactions("Ann") == {"3.png": type_})


def test_an_invitation_signs_one_person_in_to_every_view(blank_page, tmp_path):
    page, refused = blank_page, []
    page.on("response", lambda response: response.status in (403, 429) and refused.append(response.url))
    for seed in range(6):
        (tmp_path / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, tmp_path, "--encoder", "classic", EYEFUL_API_KEY="right") as service:
        service.http.headers["Authorization"] = "Bearer right"
        service.settle()
        service.post("selections", session=service.post("sessions", image="0.png")["session"], selected=["1.png"])
        page.goto(ok("invite", MARKUP_NAME, "--data", tmp_path / "data", EYEFUL_API_KEY="right").strip())
        expect(page.get_by_text("Knows you")).to_be_visible()
        assert "token" not in page.url
        page.keyboard.press("5")
        assert list(eventually(lambda: page.wait_for_timeout(20) or service.ratings(MARKUP_NAME)).values()) == [5]
        for view in "For you", "Search", "Taste", "Live", "Concepts":
            visit(page, view)
        expect(page.locator(".concept")).to_have_count(1)
        expect(page.locator(".concept input:read-write, [type=checkbox], .add")).to_have_count(0)
        page.get_by_role("link", name="sign out").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Key")).to_be_visible()
    assert not refused


def test_the_api_reference_loads_from_the_service_alone_and_can_call_it(blank_page, service):
    blank_page.goto(service.url + "/docs")
    blank_page.get_by_text("/v1/status").click()
    blank_page.get_by_role("button", name="Try it out").click()
    blank_page.get_by_role("button", name="Execute").click()
    expect(blank_page.locator(".live-responses-table")).to_contain_text('"images": 40')


def test_a_grid_of_100_000_keeps_shapes_and_holds_few_elements(page):
    aspects = np.random.default_rng(0).choice([0.667, 1, 1.5, 2.4], 100_000).tolist()
    listing = {"images": [{"id": str(key), "aspect": aspect} for key, aspect in enumerate(aspects)], "next": None}
    page.route("**/v1/images*", lambda route: route.fulfill(json=listing))
    visit(page, "Search")
    page.locator(".photo").first.press("End")
    expect(page.get_by_role("button", name="99999")).to_be_in_viewport()
    shapes = page.locator(".tile").evaluate_all(
        "all => all.map(t => [t.ariaPosInSet - 1, t.offsetWidth / t.offsetHeight])"
    )
    assert 10 < len(shapes) < 120
    assert all(shape == pytest.approx(aspects[key], rel=0.02) for key, shape in shapes)


def test_thumbnails_have_validators(service):
    first = service.http.get("thumbnails", params={"id": MARKUP_ID})
    again = service.http.get("thumbnails", params={"id": MARKUP_ID}, headers={"If-None-Match": first.headers["etag"]})
    assert (first.status_code, again.status_code) == (200, 304)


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
    for name, part in ("Concepts", ".concept"), ("Taste", ".mix"), ("Live", "td"), ("For you", ".photo"):
        visit(page, name)
        expect(page.locator(part).first).to_be_visible()
        audit()
    page.locator(".photo").first.click()
    expect(page.locator(".because li")).to_be_visible()
    audit()
    page.get_by_role("button", name="Find similar").click()
    picks(page)
    audit()
