import re

from playwright.sync_api import expect

from tests.browser.driving import enter, on_stage, sent, until, visit
from tests.photos import photo
from tests.service import Service, eventually


def test_rating_by_keys_with_skip_and_undo(tab, shared, name):
    expect(tab.locator(".person")).to_contain_text(name)
    first = on_stage(tab)
    tab.keyboard.press("5")
    second = on_stage(tab)
    expect(tab.get_by_role("status")).to_contain_text(re.compile(r"You gave 5 stars; it predicted \d\.\d"))
    expect(tab.locator(".known")).to_contain_text("from 1 rating")
    tab.keyboard.press("s")
    third = on_stage(tab)
    tab.keyboard.press("2")
    expect(tab.locator(".known")).to_contain_text("from 2 ratings")
    assert shared.ratings(name) == {first: 5, third: 2}
    assert len({first, second, third}) == 3

    tab.keyboard.press("z")
    expect(tab.locator(".known")).to_contain_text("from 1 rating")
    assert on_stage(tab) == third
    tab.keyboard.press("4")
    until(tab, lambda: shared.ratings(name) == {first: 5, third: 4})


def test_ratings_given_offline_are_shown_kept_and_sent_after_a_reload(tab, shared, name):
    until(tab, lambda: tab.evaluate("performance.getEntries().filter((e) => e.name.includes('thumb')).length") >= 8)
    tab.route("**/v1/**", lambda route: route.abort())
    given = {}
    for stars in 5, 1:
        given[on_stage(tab)] = stars
        tab.keyboard.press(str(stars))
    expect(tab.locator(".stage .ready")).to_have_count(2)  # The next photo was already loaded.
    expect(tab.get_by_text("2 ratings not sent yet")).to_be_visible()
    expect(tab.get_by_text("The connection is lost")).to_be_visible()
    tab.reload()
    tab.unroute("**/v1/**")
    until(tab, lambda: shared.ratings(name) == given)
    expect(tab.locator(".notice")).to_have_count(0)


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
        for name, type_ in ("Like", "like"), ("Not for me", "dislike"):
            with page.expect_request(lambda request, type_=type_: f'"type":"{type_}"' in (request.post_data or "")):
                page.get_by_role("button", name=name).click()
            eventually(lambda type_=type_: service.interactions("Ann") == {"3.png": type_})


def open_first(tab):
    visit(tab, "For you")
    tab.locator(".photo").first.click()
    return on_stage(tab)


def test_looking_back_changes_no_rating_even_with_the_key_held(tab, shared, name):
    given = {}
    for stars in 5, 2:
        given[on_stage(tab)] = stars
        tab.keyboard.press(str(stars))
    latest = on_stage(tab)
    for _ in range(5):
        tab.keyboard.down("ArrowLeft")
    tab.keyboard.up("ArrowLeft")
    expect(tab.get_by_role("button", name="2 stars")).to_have_attribute("aria-pressed", "true")
    tab.keyboard.press("ArrowRight")
    assert on_stage(tab) == latest
    sent(tab)
    assert shared.ratings(name) == given


def test_undo_restores_the_earlier_rating_and_redo_the_later_even_after_a_reload(tab, shared, name):
    image = on_stage(tab)
    for key in "5", "ArrowLeft", "2":
        tab.keyboard.press(key)
    tab.reload()
    expect(tab.get_by_text("Knows you")).to_be_visible()
    for key, expected in ("z", {image: 5}), ("z", {}), ("y", {image: 5}), ("Shift+Z", {image: 2}):
        tab.keyboard.press(key)
        sent(tab)
        assert shared.ratings(name) == expected


def test_a_double_click_rates_one_photo_once(tab, shared, name):
    first = on_stage(tab)
    tab.get_by_role("button", name="4 stars").dblclick()
    second = open_first(tab)
    tab.get_by_role("button", name="2 stars").dblclick()
    tab.keyboard.press("2")
    sent(tab)
    assert shared.ratings(name) == {first: 4, second: 2}


def test_an_open_photos_rating_is_removed_on_purpose_and_that_can_be_undone(tab, shared, name):
    image = open_first(tab)
    for key, expected in ("3", {image: 3}), ("0", {}), ("z", {image: 3}):
        tab.keyboard.press(key)
        sent(tab)
        assert shared.ratings(name) == expected


def test_skips_are_remembered_however_many_and_can_be_asked_again(tab, shared, name):
    skipped = on_stage(tab)
    tab.keyboard.press("s")
    others = [image["id"] for image in shared.pages("images") if image["id"] != skipped]
    last = others.pop()
    add_skips = "([key, more]) => { localStorage[key] = JSON.stringify([...JSON.parse(localStorage[key]), ...more]) }"
    tab.evaluate(add_skips, [f"skips:{name}", others])
    tab.goto(shared.url)
    assert on_stage(tab) == last
    tab.keyboard.press("3")
    expect(tab.get_by_text(f"{len(others) + 1} photos that you skipped")).to_be_visible()
    tab.get_by_role("button", name="Show the skipped ones again").click()
    assert on_stage(tab) in [skipped, *others]


def test_a_photo_whose_rating_waits_is_not_asked_again(tab, shared):
    tab.route("**/v1/events*", lambda route: route.abort())
    image = on_stage(tab)
    tab.keyboard.press("5")
    with tab.expect_request("**/v1/questions") as asked:
        tab.goto(shared.url)
    assert image in asked.value.post_data_json["exclude"]


def test_a_refusal_is_short_and_plain(tab):
    detail = "; ".join(["<b id=pwned>no"] * 300 + ["GET /v1/images lists it"])
    tab.route("**/v1/events*", lambda route: route.fulfill(status=400, json={"detail": detail}))
    tab.keyboard.press("3")
    expect(tab.get_by_role("alert")).to_have_text(re.compile("was not saved: <b id=pwned>no.$"))
