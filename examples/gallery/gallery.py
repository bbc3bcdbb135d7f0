"""A stock-photo site that keeps its own files and accounts, and gets its search and rankings from Eyeful.

    python examples/gallery/gallery.py CATALOGUE.csv [PORT]

The catalogue is the one that docs/integration.md embeds and imports. Its columns are id, path, title, tags,
photographer, price and licence. This is an example: anyone may sign in under any name, buy without paying, and hide a
photo.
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
FACETS = ["licence", "photographer"]
SORTS = {"": "Best match", "price": "Cheapest", "-price": "Dearest"}
SHOWN = ["title", "photographer", "price", "licence"]
CAP = {"photographer": 2}
PAGE = 12

Visit = Request[Any, Any, Any]

eyeful = AsyncClient(timeout=5)


def taste(visit: Visit) -> dict[str, Any]:
    """Whose taste applies: that of a shared link's liked ids, for which nothing is stored, or the cookie's user's."""
    liked = visit.query_params.getall("liked", [])
    return {"liked": liked} if liked else {"user": visit.cookies.get("user")}


def where(visit: Visit) -> dict[str, Any] | None:
    """The condition of the boxes that are ticked, and of the facets that are chosen."""
    ticked: list[Any] = [condition for name, condition in FILTERS.items() if name in visit.query_params]
    ticked += [{name: value} for name in FACETS if (value := visit.query_params.get(name))]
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

    def link(**changes: str | None) -> str:
        """This page's address with other parameters, and without the empty ones."""
        pairs = [*(pair for pair in kept if pair[0] not in changes), *changes.items()]
        return "?" + urlencode([(name, value) for name, value in pairs if value])

    filters = [(name, "on") for name in FILTERS if name in visit.query_params]
    html = TEMPLATE.render(title=title, page=page, link=link, query=visit.query_params, filters=filters, **extras)
    return Response(html, media_type="text/html", cookies=cookies(visitor(visit)))


@get("/search")
async def search(request: Visit) -> Response[str] | Redirect:
    query = request.query_params
    if not (words := query.get("q", "").strip()):
        return Redirect(f"/?{request.url.query}")
    if query.get("sort", "") not in SORTS:
        raise ValidationException("sort: give price or -price")
    if (session := query.get("session")) and (cursor := query.get("cursor")):
        with suppress(NotFoundError):  # A session that has expired starts again.
            return render(request, words, await eyeful.next_page(session, cursor), session=session, sorts=SORTS)
    first = await eyeful.search(
        words,
        **taste(request),
        where=where(request),
        facets=FACETS,
        sort=query.get("sort") or None,
        n=PAGE,
        include=SHOWN,
    )
    return render(request, words, first, session=first.session, sorts=SORTS, facets=first.facets)


@get("/")
async def home(request: Visit) -> Response[str]:
    cursor = request.query_params.get("cursor")
    page = await eyeful.recommendations(
        **taste(request), where=where(request), cap=CAP, cursor=cursor, n=PAGE, include=SHOWN
    )
    # A longer page would report from the browser, as each image comes into view.
    await record(request, page.images, "shown")
    return render(request, "For you", page)


@get("/popular")
async def popular(request: Visit) -> Response[str]:
    cursor = request.query_params.get("cursor")
    page = await eyeful.popular(lately=True, where=where(request), cap=CAP, cursor=cursor, n=PAGE, include=SHOWN)
    return render(request, "Popular", page)


@get("/photo")
async def photo(request: Visit) -> Response[str]:
    image = listed(request.query_params.get("id", ""))["id"]
    await record(request, [image], "click")
    if session := request.query_params.get("session"):
        with suppress(NotFoundError):  # The session has expired.
            await eyeful.select(session, [image], n=1)
    [chosen] = await eyeful.look_up([image])
    if not chosen or chosen.hidden:
        raise NotFoundException("this photo is not on sale")
    cursor = request.query_params.get("cursor")
    page = await eyeful.similar(image, **taste(request), where=where(request), cursor=cursor, n=PAGE, include=SHOWN)
    related = await eyeful.related(image, where=where(request), n=4, include=SHOWN)
    return render(request, "More like this", page, chosen=chosen, related=related.results, buttons=BUTTONS)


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
    site = Litestar([home, search, popular, photo, file, interact, sign_in, hide], lifespan=[lifespan])
    uvicorn.run(site, port=int(sys.argv[2]) if sys.argv[2:] else 8080)
