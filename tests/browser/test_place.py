import re

from playwright.sync_api import expect

from tests.browser.driving import on_stage, picks, until, visit


def tile_far_down(tab):
    """Goes past the first page of For you, and returns the image that has the focus there."""
    visit(tab, "For you")
    tab.locator(".photo").first.press("End")
    until(tab, lambda: int(tab.locator(".tile").first.get_attribute("aria-setsize")) > 96)
    tab.keyboard.press("End")
    return focused(tab)


def focused(tab):
    return tab.evaluate("document.activeElement.closest('[data-image]')?.dataset.image")


def is_at(tab, image, scroll):
    return until(tab, lambda: focused(tab) == image and abs(tab.evaluate("scrollY") - scroll) < 2)


def test_back_reload_and_closing_a_photo_return_to_the_same_place(tab):
    tab.emulate_media(reduced_motion="reduce")
    image = tile_far_down(tab)
    scroll = tab.evaluate("scrollY")
    assert scroll > 2000
    for key in "Enter", "4", "Escape":
        tab.keyboard.press(key)
    expect(tab.get_by_role("img", name="Your rating: 4 stars")).to_be_in_viewport()
    expect(tab).not_to_have_url(re.compile("photo="))
    assert is_at(tab, image, scroll)
    tab.reload()
    assert is_at(tab, image, scroll)

    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Find similar").click()
    picks(tab)
    tab.go_back()
    assert on_stage(tab) == image
    tab.go_back()
    assert is_at(tab, image, scroll)


def test_a_reload_keeps_the_open_photo_and_its_neighbours(tab):
    visit(tab, "For you")
    tab.locator(".photo").first.click()
    first = on_stage(tab)
    tab.keyboard.press("ArrowRight")
    second = on_stage(tab)
    tab.reload()
    assert on_stage(tab) == second
    tab.keyboard.press("ArrowLeft")
    assert on_stage(tab) == first
    tab.keyboard.press("ArrowRight")
    tab.keyboard.press("Escape")
    until(tab, lambda: focused(tab) == second)
    tab.go_forward()
    assert on_stage(tab) == second


def test_an_address_opens_the_same_photo_in_another_tab(tab):
    other = tab.context.new_page()
    other.goto(tab.url)
    assert on_stage(other) == on_stage(tab)
    other.goto(tab.url.replace("rate?image=", "taste?photo="))
    expect(other.get_by_role("dialog").get_by_alt_text(on_stage(tab), exact=True)).to_be_visible()
    other.keyboard.press("Escape")
    expect(other).to_have_url(re.compile("#/taste$"))
