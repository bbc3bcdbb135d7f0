"""The condition on `folder` for a folder that a user names, on disk or as a prefix of ids."""

import os
from pathlib import Path
from typing import Any

from eyeful import Client, NotFoundError
from stream_app.photos.folders import printable


def folder_condition(client: Client, name: str) -> dict[str, Any]:
    """The operators that pass the images below a folder. A folder on disk comes first, if the library reads it."""
    path = Path(os.path.expanduser(name)).resolve()  # noqa: PTH111
    on_disk = _prefixes(client, path) if path.is_dir() or Path(name).is_absolute() else []
    for prefixes in filter(None, (on_disk, [printable(name)])):
        if client.request("GET", "images", where={"folder": {"$in": prefixes}}, n=1)["images"]:
            return {"$in": prefixes}
    raise NotFoundError(
        f"--folder: the library has no image in {name}; give a folder that `eyeful add` has read, or the start of ids"
    )


def _prefixes(client: Client, path: Path) -> list[str | None]:
    """The prefixes of the ids of the photos below a path. `None` stands for ids without a folder."""
    roots = {Path(each["path"]): each["prefix"] for each in client.request("GET", "folders")["folders"]}
    prefixes: list[str | None] = [prefix for root, prefix in roots.items() if prefix and root.is_relative_to(path)]
    for root, prefix in roots.items():
        if path in (root, *root.parents) and not prefix and root.is_dir():
            # A library's first folder gives its ids no prefix, so it is known by the folders in it.
            prefixes += [None, *(printable(each.name) for each in root.iterdir() if each.is_dir())]
        elif root in path.parents:
            prefixes.append(prefix + printable(path.relative_to(root).as_posix()))
    return prefixes
