import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import cut_off, enter, on_stage, reconnect, sent, until, visit
from tests.photos import MARKUP_NAME, photo
from tests.service import Service, eventually, ok


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyed")
    for seed in range(8):
        (folder / f"{seed}.png").write_bytes(photo(seed))
    with Service(folder, folder, "--encoder", "classic", EYEFUL_API_KEY="right") as service:
        service.http.headers["Authorization"] = "Bearer right"
        service.settle()
        yield service


def invitation(keyed, user, seconds=3600):
    token = keyed.http.post("tokens", json={"user": user, "seconds": seconds}).json()["token"]
    return f"{keyed.url}/#/invite?token={token}"


def accept(page, keyed, user):
    page.goto(invitation(keyed, user))
    expect(page.locator(".person")).to_contain_text(user)
    expect(page.get_by_text("Knows you")).to_be_visible()


def give_key(page, key):
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")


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


def test_an_invitation_signs_one_person_in_to_every_view(blank_page, tmp_path):
    page, refused = blank_page, []
    page.on("response", lambda response: response.status in (403, 429) and refused.append(response.url))
    for seed in range(6):
        (tmp_path / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, tmp_path, "--encoder", "classic", EYEFUL_API_KEY="right") as service:
        service.http.headers["Authorization"] = "Bearer right"
        service.settle()
        for _ in range(5):
            session = service.post("sessions", image="0.png")["session"]
            service.post("selections", session=session, selected=["1.png"])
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


def test_each_tab_rates_as_the_name_on_its_screen_until_one_signs_out(blank_page, keyed):
    first, second = blank_page, blank_page.context.new_page()
    accept(first, keyed, "Ada")
    accept(second, keyed, "Ben")
    first.reload()
    for page, user, stars in (first, "Ada", 5), (second, "Ben", 1):
        expect(page.get_by_text("Knows you")).to_be_visible()
        image = on_stage(page)
        page.keyboard.press(str(stars))
        sent(page)
        assert keyed.ratings(user) == {image: stars}

    second.get_by_role("link", name="sign out").click()
    expect(second.get_by_role("heading", name="You are Ben")).to_be_visible()
    assert "Ada" not in second.content()
    second.get_by_role("button", name="Sign out").click()
    for page in first, second:
        expect(page.get_by_text("This library is private")).to_be_visible()
        assert "eyJ" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


@pytest.mark.parametrize("is_told", [True, False])
def test_an_erased_users_waiting_rating_never_brings_them_back(blank_page, keyed, is_told):
    page, user = blank_page, f"Eve {is_told}"
    accept(page, keyed, user)
    cut_off(page)
    keyed.delete("users", id=user)
    page.keyboard.press("5")
    expect(page.get_by_text("1 rating not sent yet")).to_be_visible()
    if is_told:
        reconnect(page)
        expect(page.get_by_text(re.compile("has been erased.*new invitation"))).to_be_visible()
        assert user not in page.evaluate("JSON.stringify(localStorage)")
    else:
        page.get_by_role("link", name="sign out").click()
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/#/")
        until(page, lambda: page.locator(".welcome").count() == 0)
        page.unroute("**/v1/**")
    give_key(page, "right")
    page.get_by_label("Your name").fill(user)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Knows you")).to_be_visible()
    image = on_stage(page)
    page.keyboard.press("2")
    expect(page.locator(".known")).to_contain_text("from 1 rating")
    assert until(page, lambda: keyed.ratings(user)) == {image: 2}


def test_an_expired_link_says_so_and_leaves_a_working_session_alone(blank_page, keyed):
    old = invitation(keyed, "Old", seconds=1)
    accept(blank_page, keyed, "Cy")
    eventually(lambda: keyed.http.get("time", headers={"Authorization": f"Bearer {old.split('=')[1]}"}).is_error)
    blank_page.goto(old)
    expect(blank_page.get_by_role("main")).to_contain_text("has expired. Ask the library's owner")
    blank_page.get_by_role("button", name="Go on as Cy").click()
    expect(blank_page.locator(".person")).to_contain_text("Cy")


def test_an_outage_and_a_changed_key_are_told_apart(blank_page, keyed):
    page = blank_page
    page.goto(keyed.url)
    expect(page.get_by_label("Key")).to_be_visible()
    cut_off(page)
    give_key(page, "right")
    expect(page.get_by_role("alert")).to_contain_text("could not be checked")
    reconnect(page)
    give_key(page, "right")
    page.get_by_label("Your name").fill("Dee")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Knows you")).to_be_visible()

    cut_off(page)
    refused = keyed.http.get("status", headers={"Authorization": "Bearer former"})
    page.route("**/v1/**", lambda route: route.fulfill(status=refused.status_code, json=refused.json()))
    expect(page.get_by_text("The library's key has changed. Enter the new one.")).to_be_visible()
    expect(page.locator(".notice")).to_have_count(0)


def test_a_name_with_other_capitals_offers_the_known_one(blank_page, shared):
    shared.rate([("Zoë", "1.png", 5)])
    enter(blank_page, shared.url, "zoe")
    blank_page.get_by_role("alert").get_by_role("button", name="Zoë 1 photo").click()
    expect(blank_page.locator(".known")).to_contain_text("from 1 rating")


def test_back_after_a_change_of_name_does_not_go_on_with_the_other_persons_search(tab, shared):
    tab.goto(f"{shared.url}/#/search?image=3.png")
    tab.locator(".pick").first.click()
    tab.locator(".person").click()
    tab.get_by_label("Your name").fill("Someone else")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Knows you")).to_be_visible()
    tab.go_back()
    expect(tab.get_by_role("status")).to_have_text("0 picked")
