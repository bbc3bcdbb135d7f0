"""The steps that browser tests share."""

import base64

from playwright.sync_api import expect

from tests.service import eventually

SHARED_PHOTOS = 130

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


def sent(page):
    """Waits until no rating is left in the browser's storage."""
    until(page, lambda: not page.evaluate("Object.keys(localStorage).some((key) => key.startsWith('outbox:'))"))


def cut_off(page):
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.get_by_text("The connection is lost")).to_be_visible()


def reconnect(page):
    page.unroute("**/v1/**")
    expect(page.get_by_text("The connection is lost")).to_have_count(0)
