"""Rating, scoring and searching."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from eyeful import Client, NotFoundError, Page
from workers.cli.connection import connect
from workers.cli.output import counted, show, tell
from workers.cli.photos import Files


def rate(name: str, rating: float | None, options: dict[str, Any]) -> None:
    with connect(options) as connection:
        client, user = connection.client, options["user"]
        [image] = _known(client, [name])
        if rating is None:
            client.delete_rating(user, image, wait=True)
        else:
            client.rate(user, image, rating, wait=True)
    sentence = f"{user} has not rated {image}" if rating is None else f"{user} has rated {image} {rating:g}"
    tell({"user": user, "image": image, "rating": rating}, sentence, options)


def score(names: Sequence[str], options: dict[str, Any]) -> None:
    with connect(options) as connection:
        scores = connection.client.scores(options["user"], _known(connection.client, names))
    show(
        msgspec.to_builtins(scores), (f"{each.score:.3f}\t{each.stddev:.3f}\t{each.image}" for each in scores), options
    )


def top(count: int, variety: float, options: dict[str, Any]) -> None:
    with connect(options) as connection:
        client, user = connection.client, options["user"]
        if not client.request("GET", "users", id=user)["ratings"]:
            click.echo(f"{user!r} has no ratings, so this is everyone's taste; name another with --user", err=True)
        _list(client, client.recommendations(user, n=count, variety=variety), options)


def search(text: str | None, like: str | None, picks: Sequence[str], count: int, options: dict[str, Any]) -> None:
    with connect(options) as connection:
        client, query = connection.client, dict[str, Any](text=text)
        if like and Path(like).is_file() and not Files(client).id_of(Path(like)):
            query = {"file": Path(like).read_bytes()}
        elif like:
            query = {"image": _known(client, [like])[0]}
        session = client.search(**query, user=options["user"], n=count)
        page = client.select(session.session, _known(client, picks), n=count, wait=True) if picks else session
        _list(client, page, options)


def forget(user: str, sure: bool, options: dict[str, Any]) -> None:
    with connect(options) as connection:
        known = connection.client.request("GET", "users", id=user)
        count = known["ratings"] + known["pending"]
        if count and not sure and sys.stdin.isatty():
            click.confirm(f"Erase {user!r} and {counted(count, 'rating')}, for good?", abort=True, err=True)
        connection.client.erase_user(user, wait=True)
    tell(
        {"user": user, "ratings": count},
        f"Erased {user} and {counted(count, 'rating')}" if count else f"{user} has no ratings",
        options,
    )


def status(options: dict[str, Any]) -> None:
    with connect(options) as connection:
        figures = connection.client.request("GET", "status")
    rmse = figures["error"]["rmse"]
    rows = {
        name: value
        for name, value in figures.items()
        if name not in ("error", "time", "reads_text") and value not in (None, [])
    }
    rows["prediction error"] = "none yet" if rmse is None else f"{rmse:.2f}"
    tell(figures, "\n".join(f"{name.replace('_', ' '):17}{value}" for name, value in rows.items()), options)


def _known(client: Client, names: Sequence[str]) -> list[str]:
    """The id of each image. A file that exists comes first, since two folders may both hold its name."""
    files, ids = Files(client), []
    for name, image in zip(names, client.look_up(names), strict=True):
        id_ = (files.id_of(Path(name)) if os.path.isfile(name) else None) or (image and image.id)  # noqa: PTH113
        if not id_:
            raise NotFoundError(f"{name} is not in the library; give an id, or a file that `eyeful add` has read")
        ids.append(id_)
    return ids


def _list(client: Client, page: Page, options: dict[str, Any]) -> None:
    paths = [image.path if image else None for image in client.look_up(page.images)]
    if not options["url"] and (gone := [path for path in paths if path and not Path(path).exists()]):
        click.echo(f"{counted(len(gone), 'file')} here moved or went; `eyeful add` their folder again", err=True)
    rows = [{"image": each.image, "score": each.score, "path": path} for each, path in zip(page, paths, strict=True)]
    show(rows, (path or id_ for id_, path in zip(page.images, paths, strict=True)), options)
