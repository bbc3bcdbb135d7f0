"""The `eyeful cull` command."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from eyeful import InvalidInputError
from stream_app.core.scale import Scale
from stream_app.photos.culling import LARGEST_SHOOT, check_size, stars_of
from stream_app.photos.folders import photos_in
from workers.cli.connection import connect
from workers.cli.lookup import FileIndex
from workers.cli.options import (
    ClientOptions,
    OutputOptions,
    StarOptions,
    client_options,
    listing_options,
    pick_options,
    unstarred_option,
    user_option,
)
from workers.cli.output import counted, show
from workers.cli.photos import add_photos, announce_copies
from workers.cli.picks import PickedFile, check_copy_folder, check_owner, hand_over, in_library, own_ratings
from workers.cli.reporting import reporting

logger = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--keep", type=click.IntRange(1), required=True, help="How many photos to pick.")
@pick_options
@click.option("--dropped", is_flag=True, help="List the other frames in place of the picks, each with its reason.")
@click.option("--again", is_flag=True, help="Pick afresh, in place of the picks that the page has stored.")
@user_option
@unstarred_option
@listing_options
@client_options
@reporting
def cull(
    folder: Path,
    keep: int,
    copy_to: Path | None,
    write_xmp: bool,
    dropped: bool,
    again: bool,
    user: str,
    unstarred_low: bool | None,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Pick the best of a shoot by your taste. No original is changed or deleted."""
    if copy_to and copy_to.is_relative_to(folder):
        raise InvalidInputError(f"--copy-to {copy_to} is inside the shoot; name a folder outside it")
    check_copy_folder(copy_to)
    found = sorted(photos_in(folder, {folder: ""}, _ignore))
    check_size(folder, len(found))
    with connect(library, creates=True) as connection:
        claims = write_xmp and check_owner(connection.client, [folder], user, may_claim=True)
        stars = StarOptions(user=user, unstarred_low=unstarred_low, is_owner=claims and not library.url)
        add_photos(connection, [folder], stars, sets_owner=claims)
        connection.settle(patience=30)
        client = connection.client
        known = in_library(FileIndex(client), found)
        photos = {photo.id: photo for photo in reversed(known)}  # Two files may be one image.
        if not photos:
            raise InvalidInputError(f"{folder} holds no photo that can be read")
        if not client.request("GET", "ratings", user=stars.user, n=1)["ratings"]:
            logger.warning("%r has no ratings yet, so this goes by scenes, craft and general taste", stars.user)
        named = [{"image": id_, "stars": stars_of(photos[id_])} for id_ in dict.fromkeys(each.id for each in known)]
        request = {"user": stars.user, "keep": min(keep, LARGEST_SHOOT), "frames": named, "again": again}
        bursts = client.request("POST", "culls", request)["bursts"]
        frames = sorted((frame for burst in bursts for frame in burst["frames"]), key=lambda frame: frame["place"])
        picks, drops = ([frame for frame in frames if frame["kept"] is is_kept] for is_kept in (True, False))
        ratings = own_ratings(client, stars.user) if write_xmp else {}
        scale = Scale.parse(client.status().scale)
        if copy_to:
            announce_copies(connection, copy_to, [pick["image"] for pick in picks])

    among = f"{counted(len(photos), 'photo')} in {counted(len(bursts), 'burst')}"
    logger.info("Kept %d of %s, %d of them for their stars", len(picks), among, sum(each["starred"] for each in frames))
    if drops:
        reasons = Counter(drop["reason"] for drop in drops).most_common()
        logger.info("Dropped, as --dropped lists: %s", ", ".join(f"{reason} ({count:,})" for reason, count in reasons))
    chosen = [PickedFile(photos[pick["image"]].path, pick["score"], ratings.get(pick["image"])) for pick in picks]
    picked = {pick.file for pick in chosen}
    passed_over = [photo for photo in found if photo.path not in picked]  # with the hidden ones
    hand_over(chosen, scale, write_xmp=write_xmp, copy_to=copy_to, root=folder, passed_over=passed_over)
    names = {id_: photo.path.relative_to(folder).as_posix() for id_, photo in photos.items()}
    rows = [_row(frame, names) | {"path": str(photos[frame["image"]].path)} for frame in (drops if dropped else picks)]
    show(rows, (str(row["path"]) for row in rows), output)


def _row(frame: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, object]:
    """A frame as it is printed, with the names of files in place of ids."""
    if not frame["kept"]:
        return {"image": names[frame["image"]], "reason": frame["reason"], "kept": names.get(frame.get("instead", ""))}
    return {
        "scene": frame["scene"],
        "image": names[frame["image"]],
        "score": frame["score"],
        "starred": frame["starred"],
        "set": frame.get("set"),
        "alternates": [names[id_] for id_ in frame.get("alternates", ())],
    }


def _ignore(path: Path, cause: str) -> None:
    """A callback for unreadable files that says nothing, as indexing has already named them."""
