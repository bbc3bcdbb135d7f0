"""A wallpaper site that keeps its own files, search and accounts, and gets its ranking from Eyeful.

    python examples/gallery/gallery.py PHOTO_FOLDER [PORT]

It is an example: anyone may sign in under any name, and may hide a photo.
"""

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
from litestar.response import Redirect
from litestar.static_files import create_static_files_router

from eyeful import AsyncClient, NotFoundError, Page

PHOTOS = Path(sys.argv[1])
# The site's own catalogue: each photo's id with its categories, which here are its folders.
CATALOGUE = {
    path.relative_to(PHOTOS).as_posix(): path.relative_to(PHOTOS).parent.parts
    for path in sorted(PHOTOS.rglob("*"))
    if path.suffix.lower() in (".jpg", ".png")
}
TEMPLATE = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)

Visit = Request[Any, Any, Any]

eyeful = AsyncClient(timeout=5)


def own_search(words: str) -> list[tuple[str, float]]:
    """Stands for the site's search engine."""
    hits = ((id_, sum(word in id_.lower() for word in words.lower().split())) for id_ in CATALOGUE)
    return sorted(((id_, float(count)) for id_, count in hits if count), key=lambda hit: -hit[1])[:48]


def taste(visit: Visit) -> dict[str, Any]:
    """A shared link carries a few liked ids, for which nothing is stored. Otherwise the cookie names a user."""
    liked = visit.query_params.getall("liked", [])
    return {"liked": liked} if liked else {"user": visit.cookies.get("user")}


def render(visit: Visit, title: str, page: Page, **extras: Any) -> Response[str]:
    kept = [(name, value) for name, value in visit.query_params.multi_items() if name != "cursor"]
    more = page.next and "?" + urlencode([*kept, ("cursor", page.next)])
    tags = sorted({tag for tags in CATALOGUE.values() for tag in tags})
    return Response(TEMPLATE.render(title=title, page=page, more=more, tags=tags, **extras), media_type="text/html")


def back_as(user: str) -> Redirect:
    return Redirect("/", status_code=303, cookies=[Cookie("user", value=user, httponly=True)])


@get("/")
async def home(request: Visit) -> Response[str]:
    tags, cursor = request.query_params.getall("tag", []), request.query_params.get("cursor")
    return render(request, "For you", await eyeful.recommendations(**taste(request), tags=tags, cursor=cursor, n=12))


@get("/search")
async def search(request: Visit) -> Response[str]:
    words = request.query_params.get("q", "").strip()
    session = await eyeful.rerank(own_search(words), text=words or None, taste=2, **taste(request))
    return render(request, f"Results for {words}", session, session=session.session)


@get("/photo")
async def photo(request: Visit) -> Response[str]:
    image, cursor = request.query_params["id"], request.query_params.get("cursor")
    if session := request.query_params.get("session"):
        with suppress(NotFoundError):  # The session has expired.
            await eyeful.select(session, [image], n=1)
    page = Page([])
    with suppress(NotFoundError):  # The photo has yet to be imported.
        page = await eyeful.similar(image, **taste(request), cursor=cursor, n=12)
    return render(request, "More like this", page, image=image)


@post("/like")
async def like(request: Visit) -> Redirect:
    user = request.cookies.get("user") or f"anon-{secrets.token_urlsafe()}"
    await eyeful.rate(user, (await request.form())["id"], wait=True)
    return back_as(user)


@post("/sign-in")
async def sign_in(request: Visit) -> Redirect:
    account = "account-" + (await request.form())["name"].encode().hex()
    if (before := request.cookies.get("user", "")).startswith("anon-"):
        await eyeful.merge_users(before, into=account, wait=True)
    return back_as(account)


@post("/hide")
async def hide(request: Visit) -> Redirect:
    await eyeful.hide([(await request.form())["id"]], wait=True)
    return Redirect("/", status_code=303)


@asynccontextmanager
async def lifespan(_: Litestar) -> AsyncIterator[None]:
    async with eyeful:
        await eyeful.tag(CATALOGUE.items(), wait=True)
        yield


if __name__ == "__main__":
    routes: list[Any] = [home, search, photo, like, sign_in, hide, create_static_files_router("/files", [PHOTOS])]
    uvicorn.run(Litestar(routes, lifespan=[lifespan]), port=int(sys.argv[2]) if sys.argv[2:] else 8080)
