"""A stock-photo site that keeps its own files, search and accounts, and gets its rankings from Eyeful.

    python examples/gallery/gallery.py CATALOGUE.csv [PORT]

The catalogue is the one that docs/integration.md embeds and imports. Its columns are id, path, tags, photographer,
price and licence. This is an example: anyone may sign in under any name, buy without paying, and hide a photo.
"""

import csv
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import uvicorn
from litestar import Litestar, Request, Response, get, post
from litestar.datastructures import Cookie
from litestar.exceptions import NotFoundException, ValidationException
from litestar.response import File, Redirect

from eyeful import AsyncClient, NotFoundError, Page

TABLE = Path(sys.argv[1])
with TABLE.open(encoding="utf-8-sig", newline="") as rows:
    CATALOGUE = {row["id"]: row for row in csv.DictReader(rows)}
TEMPLATE = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)

# The condition that each checkbox stands for, and the interaction that each button sends.
FILTERS = {"cheap": {"price": {"$lte": 10}}, "commercial": {"licence": {"$in": ["commercial", "free"]}}}
BUTTONS = {"like": "Like", "save": "Save", "purchase": "Buy", "dislike": "Not for me"}
CAP = {"photographer": 2}
PAGE = 12

Visit = Request[Any, Any, Any]

eyeful = AsyncClient(timeout=5)


def own_search(words: str) -> list[tuple[str, float]]:
    """The hits of the site's own search engine, which here counts words in the tags."""
    asked = words.lower().split()
    counts = {id_: sum(word in row["tags"].lower() for word in asked) for id_, row in CATALOGUE.items()}
    hits = [(id_, float(count)) for id_, count in counts.items() if count]
    return sorted(hits, key=lambda hit: -hit[1])[:48]


def taste(visit: Visit) -> dict[str, Any]:
    """Whose taste applies: that of a shared link's liked ids, for which nothing is stored, or the cookie's user's."""
    liked = visit.query_params.getall("liked", [])
    return {"liked": liked} if liked else {"user": visit.cookies.get("user")}


def where(visit: Visit) -> dict[str, Any] | None:
    """The condition of the boxes that are ticked."""
    ticked = [condition for name, condition in FILTERS.items() if name in visit.query_params]
    return {"$and": ticked} if ticked else None


def visitor(visit: Visit) -> str:
    """The cookie's user, or a new anonymous one."""
    return visit.cookies.get("user") or f"anon-{secrets.token_urlsafe()}"


def cookies(user: str) -> list[Cookie]:
    return [Cookie("user", value=user, httponly=True)]


def listed(image: str) -> dict[str, str]:
    """An image's row in the catalogue."""
    if image not in CATALOGUE:
        raise NotFoundException("no such photo")
    return CATALOGUE[image]


async def record(visit: Visit, images: list[str], interaction: str) -> None:
    """Sends what a page view implies. A crawler returns no cookie, and so makes no user."""
    if user := taste(visit).get("user"):
        await eyeful.add_interactions((user, image, interaction) for image in images)


def render(visit: Visit, title: str, page: Page, **extras: Any) -> Response[str]:
    kept = [(name, value) for name, value in visit.query_params.multi_items() if name not in ("cursor", "session")]
    html = TEMPLATE.render(
        title=title,
        photos=[CATALOGUE[image] for image in page.images if image in CATALOGUE],
        more=page.next and "?" + urlencode([*kept, ("cursor", page.next)]),
        query=visit.query_params,
        filters=[(name, "on") for name in FILTERS if name in visit.query_params],
        **extras,
    )
    return Response(html, media_type="text/html", cookies=cookies(visitor(visit)))


@get("/")
async def home(request: Visit) -> Response[str]:
    if words := request.query_params.get("q", "").strip():
        session = await eyeful.rerank(own_search(words), text=words, taste=2, where=where(request), **taste(request))
        return render(request, f"Results for {words}", session, session=session.session)
    cursor = request.query_params.get("cursor")
    page = await eyeful.recommendations(**taste(request), where=where(request), cap=CAP, cursor=cursor, n=PAGE)
    # A longer page would report from the browser, as each image comes into view.
    await record(request, page.images, "shown")
    return render(request, "For you", page)


@get("/popular")
async def popular(request: Visit) -> Response[str]:
    cursor = request.query_params.get("cursor")
    page = await eyeful.popular(lately=True, where=where(request), cap=CAP, cursor=cursor, n=PAGE)
    return render(request, "Popular", page)


@get("/photo")
async def photo(request: Visit) -> Response[str]:
    chosen = listed(request.query_params.get("id", ""))
    image = chosen["id"]
    await record(request, [image], "click")
    if session := request.query_params.get("session"):
        with suppress(NotFoundError):  # The session has expired.
            await eyeful.select(session, [image], n=1)
    cursor = request.query_params.get("cursor")
    page = Page([])
    with suppress(NotFoundError):  # The photo has yet to be imported.
        page = await eyeful.similar(image, **taste(request), where=where(request), cursor=cursor, n=PAGE)
    return render(request, "More like this", page, chosen=chosen, buttons=BUTTONS)


@get("/file")
async def file(request: Visit) -> File:
    return File(TABLE.parent / listed(request.query_params.get("id", ""))["path"], content_disposition_type="inline")


@post("/interact")
async def interact(request: Visit) -> Redirect:
    form = await request.form()
    if form.get("type") not in BUTTONS:
        raise ValidationException(f"type: give one of {', '.join(BUTTONS)}")
    user = visitor(request)
    await eyeful.interact(user, listed(form["id"])["id"], form["type"], wait=True)
    return Redirect(f"/?{request.url.query}", status_code=303, cookies=cookies(user))


@post("/sign-in")
async def sign_in(request: Visit) -> Redirect:
    account = "account-" + (await request.form())["name"].encode().hex()
    if (before := request.cookies.get("user", "")).startswith("anon-"):
        await eyeful.merge_users(before, into=account, wait=True)
    return Redirect("/", status_code=303, cookies=cookies(account))


@post("/hide")
async def hide(request: Visit) -> Redirect:
    await eyeful.hide([(await request.form())["id"]], wait=True)
    return Redirect("/", status_code=303)


@asynccontextmanager
async def lifespan(_: Litestar) -> AsyncIterator[None]:
    async with eyeful:
        yield


if __name__ == "__main__":
    site = Litestar([home, popular, photo, file, interact, sign_in, hide], lifespan=[lifespan])
    uvicorn.run(site, port=int(sys.argv[2]) if sys.argv[2:] else 8080)
