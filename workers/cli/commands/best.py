"""The `eyeful best` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workers.cli.options import (
    ClientOptions,
    FilterOptions,
    OutputOptions,
    client_options,
    count_option,
    filter_options,
    listing_options,
    pick_options,
    user_option,
)
from workers.cli.reporting import reporting

if TYPE_CHECKING:
    from eyeful import Client, Page
    from workers.cli.picks import PickedFile


@click.command()
@count_option
@click.option("--words", metavar="TEXT", help="Only photos that show this, such as dogs.")
@click.option("--variety", type=click.FloatRange(0, 100), default=1.0, help="0 orders by stars and score alone.")
@pick_options
@user_option
@filter_options
@listing_options
@client_options
@reporting
def best(
    count: int,
    words: str | None,
    variety: float,
    copy_to: Path | None,
    write_xmp: bool,
    user: str,
    filters: FilterOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """List a varied choice of your best photos, with those that you have starred."""
    if library.url and (copy_to or write_xmp):
        raise click.UsageError("--copy-to and --write-xmp need the photos' files; run this on the service's machine")
    from stream_app.core.scale import Scale
    from workers.cli.connection import connect
    from workers.cli.lookup import check_unchanged, show_page
    from workers.cli.photos import announce_copies
    from workers.cli.picks import check_copy_folder, check_owner, hand_over

    check_copy_folder(copy_to)
    with connect(library) as connection:
        client = connection.client
        page = client.best(user, n=count, text=words or None, variety=variety, **filters.arguments(client))
        if copy_to or write_xmp:
            check_unchanged(client, page)
        picks = _picks(client, page, user) if copy_to or write_xmp else []
        if write_xmp:
            check_owner(client, [pick.file for pick in picks], user)
        if len(page.results) < count:
            click.echo(f"Only {len(page.results)} fit, with one frame of each burst and no junk", err=True)
        show_page(client, page, output, local=not library.url, also=["rating"])
        if copy_to:
            announce_copies(connection, copy_to, page.images)
        scale = Scale.parse(client.status().scale)
    hand_over(picks, scale, write_xmp=write_xmp, copy_to=copy_to)


def _picks(client: "Client", page: "Page", user: str) -> list["PickedFile"]:
    from workers.cli.picks import PickedFile, own_ratings

    ratings = own_ratings(client, user)
    picks = []
    for result, image in zip(page, client.look_up(page.images), strict=True):
        if image and image.path and result.score is not None:
            picks.append(PickedFile(Path(image.path), result.score, ratings.get(result.image)))
        else:
            click.echo(f"{result.image!r} is in no photo folder, so it is neither copied nor marked", err=True)
    return picks
