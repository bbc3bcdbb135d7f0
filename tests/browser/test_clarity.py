"""The page says whose it is, what an action will do, and what is going on."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import enter, hand_over, on_stage, picks, sent, until, visit
from tests.photos import photo
from tests.service import Service, ok, run


@pytest.fixture
def private(tmp_path):
    """A library of likes behind a key."""
    (photos := tmp_path / "photos").mkdir()
    for seed in range(8):
        (photos / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, photos, "--encoder", "classic", "--scale", "likes", EYEFUL_API_KEY="right") as service:
        service.http.headers["Authorization"] = "Bearer right"
        service.settle()
        service.link = lambda name: ok("invite", name, "--data", service.data, EYEFUL_API_KEY="right").strip()
        yield service


def test_a_bad_link_stops_and_asks_who_it_is_and_a_full_stop_does_no_harm(blank_page, private):
    page = blank_page
    page.goto(private.link("Ann") + ".")
    expect(page.get_by_text("How do you like it, Ann?")).to_be_visible()
    page.goto(private.link("Amy")[:-9])
    for _ in range(2):
        expect(page.get_by_text("The link is not complete")).to_be_visible()
        expect(page.get_by_text("This browser is signed in as Ann")).to_be_visible()
        page.keyboard.press("2")
        page.reload()
    page.get_by_role("button", name="Go on as Ann").click()
    page.goto(f"{private.url}/#/cull")
    expect(page.get_by_role("link", name="Go to the Library")).to_be_visible()
    for width, height in (360, 740), (740, 360):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator(".person .label")).to_be_in_viewport(ratio=1)
    assert private.ratings("Ann") == {}


def test_an_old_tab_spares_the_ratings_of_a_new_invitation_and_takes_that_up(blank_page, private):
    old, new = blank_page, blank_page.context.new_page()
    old.goto(private.link("Ann"))
    expect(old.get_by_text("Knows you")).to_be_visible()
    old.route("**/v1/**", lambda route: route.abort())
    private.delete("users", id="Ann")
    new.route("**/v1/events*", lambda route: None)
    new.goto(private.link("Ann"))
    image = on_stage(new)
    new.keyboard.press("2")
    expect(new.get_by_text("1 rating not sent yet")).to_be_visible()
    old.unroute("**/v1/**")
    assert until(old, lambda: private.ratings("Ann")) == {image: 1}
    expect(old.get_by_text("Knows you")).to_be_visible()


def test_a_cross_is_a_dislike_a_skip_is_a_showing_and_undo_takes_back_the_skip(blank_page, private):
    page = blank_page
    page.goto(private.link("Ann"))
    crossed = on_stage(page)
    page.keyboard.press("1")
    skipped = until(page, lambda: (image := on_stage(page)) != crossed and image)
    page.keyboard.press("s")
    sent(page)
    assert private.interactions("Ann") == {crossed: "dislike", skipped: "shown"}
    page.keyboard.press("z")
    expect(page.get_by_text("It is no longer skipped")).to_be_visible()
    sent(page)
    assert private.interactions("Ann") == {crossed: "dislike"}


def test_a_refused_rating_stays_announced_in_plain_words(blank_page, private):
    page = blank_page
    page.goto(private.link("Ann"))
    image = on_stage(page)
    page.route("**/v1/events*", lambda route: route.fulfill(status=404, json={"detail": "image: no"}), times=1)
    page.keyboard.press("2")
    until(page, lambda: on_stage(page) != image)
    page.keyboard.press("2")
    sent(page)
    visit(page, "Library")
    expect(page.get_by_text(f"Your rating of {image} was not saved: the photo is no longer in")).to_be_visible()


def test_a_guests_waiting_ratings_are_offered_once_the_service_has_no_key(blank_page, shared, name):
    enter(blank_page, shared.url, name)
    expect(blank_page.get_by_text("Knows you")).to_be_visible()
    event = {"type": "rating", "user": name, "image": "1.png", "rating": 4}
    blank_page.evaluate("(event) => localStorage.setItem('outbox:1:2:invited', JSON.stringify(event))", event)
    blank_page.reload()
    blank_page.get_by_role("button", name="Send").click()
    assert until(blank_page, lambda: shared.ratings(name)) == {"1.png": 4}


def test_the_commands_name_a_person_who_is_spelled_nearly_the_same(private):
    private.interact([("Ben", "0.png", "like")])
    for command in "invite", "forget":
        done = run(command, "ben", "--data", private.data, EYEFUL_API_KEY="right")
        assert (done.returncode, done.stdout, "'Ben'" in done.stderr) == (1, "", True)
    assert "#/invite" in ok("invite", "ben", "--new", "--data", private.data, EYEFUL_API_KEY="right")


def test_a_pick_counts_without_refining_and_can_be_taken_back_after_leaving(page, service):
    page.goto(f"{service.url}/#/search?image=1.png")
    picked = picks(page)[5]
    page.get_by_role("button", name=f"Pick {picked}", exact=True).click()
    visit(page, "Library")
    until(page, lambda: service.get("codes")["codes"])
    page.go_back()
    page.get_by_role("button", name=f"Pick {picked}", exact=True).click()
    until(page, lambda: not service.get("codes")["codes"])


def test_a_search_says_that_it_runs_has_more_results_and_does_not_pull_the_page_back(page, service):
    page.goto(f"{service.url}/#/search?text=png")
    assert len(picks(page)) == 24
    page.get_by_role("button", name="More results").click()
    expect(page.get_by_role("button", name="More results")).to_be_hidden()

    page.goto(f"{service.url}/#/search?text=png&avoid=sea")
    expect(page.get_by_text("That cannot be searched for")).to_be_visible()
    expect(page.get_by_label("Search by words")).to_have_value("png")

    held = []
    page.route("**/v1/sessions", lambda route: held.append(route))
    hand_over(page, "drop", [("a.png", photo(99))])
    expect(page.get_by_text("Searching…")).to_be_visible()
    visit(page, "Library")
    held[0].continue_()
    page.wait_for_timeout(500)
    expect(page).to_have_title("Library · Eyeful")


def test_the_librarys_filters_are_what_they_show(page):
    visit(page, "Library")
    page.get_by_label("From").fill("2025-01-01")
    page.get_by_label("To", exact=True).fill("2024-01-01")
    expect(page.get_by_text("From is later than To.")).to_be_visible()
    for label in "From", "To":
        page.get_by_label(label, exact=True).press("Backspace")
    expect(page.locator(".heading").get_by_text("40 photos")).to_be_visible()
    page.get_by_label("Words").fill("17.png")
    page.get_by_label("Order").select_option("oldest")
    expect(page.locator(".heading").get_by_text("1 photo")).to_be_visible()

    page.get_by_role("button", name="17.png", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("17.png", photo(17))


def test_a_concepts_name_says_if_it_is_guessed_or_unsaved_and_a_notice_goes_with_its_view(page, service):
    session = service.post("sessions", text="my dog", candidates=[{"image": "1.png"}])["session"]
    service.post("selections", session=session, selected=["1.png", "2.png"])
    visit(page, "Concepts")
    expect(page.get_by_text("Guessed from searches")).to_be_visible()
    page.route("**/v1/codes?wait=true", lambda route: route.fulfill(status=500, json={"detail": "it broke"}))
    page.locator(".name").fill("Rex")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The name was not saved")).to_be_visible()
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    visit(page, "Live")
    expect(page.get_by_text("The name was not saved")).to_have_count(0)
    expect(page.get_by_text("1 file could not be read")).to_be_in_viewport()

    hand_over(page, "drop", [(f"bad {number}.jpg", b"no image") for number in range(5)])
    expect(page.get_by_role("alert").get_by_role("listitem")).to_have_count(5)
