"""The commands that list images: `top`, `worst`, `duplicates` and `search`."""

from functools import partial
from pathlib import Path

import click

from workers.cli.options import (
    ClientOptions,
    FilterOptions,
    OutputOptions,
    client_options,
    count_option,
    filter_options,
    listing_options,
    user_option,
)
from workers.cli.reporting import reporting


@click.command()
@count_option
@click.option("--variety", type=click.FloatRange(0, 100), default=1.0, help="0 orders by score alone.")
@user_option
@filter_options
@listing_options
@client_options
@reporting
def top(
    count: int, variety: float, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions
) -> None:
    """List the best images that a user has not rated or, with --stars, the best of those with such stars."""
    from workers.cli.connection import connect
    from workers.cli.lookup import show_page

    with connect(library) as connection:
        client = connection.client
        if not client.request("GET", "users", id=user)["ratings"]:
            click.echo(f"{user!r} has no ratings, so this is not yet their taste; name another with --user", err=True)
        page = client.recommendations(user, n=count, variety=variety, **filters.arguments(client))
        show_page(client, page, output, local=not library.url)


@click.command()
@count_option
@user_option
@filter_options
@listing_options
@client_options
@reporting
def worst(count: int, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions) -> None:
    """List the photos that have most against them, with the reasons. Nothing is deleted."""
    from workers.cli.connection import connect
    from workers.cli.lookup import check_unchanged, show_page

    with connect(library) as connection:
        client = connection.client
        page = client.worst(user, n=count, **filters.arguments(client))
        if not library.url:
            check_unchanged(client, page)
        show_page(client, page, output, local=not library.url, also=["rating", "reasons"])


@click.command()
@click.option("--bursts", is_flag=True, help="List the other frames of each burst too.")
@user_option
@filter_options
@listing_options
@client_options
@reporting
def duplicates(bursts: bool, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions) -> None:
    """List the copies that hold nothing which another photo lacks, each with that photo. Nothing is deleted."""
    from workers.cli.connection import connect
    from workers.cli.output import counted, show

    with connect(library) as connection:
        client = connection.client
        found = client.duplicates(user, bursts=bursts, **filters.arguments(client))
        ids = [id_ for each in found for id_ in (each.keep, *(other.image for other in each.others))]
        images = [image for image in client.look_up(ids) if image]
    paths = {image.id: image.path for image in images}
    rows = [
        {"image": id_, "kind": kind, "keep": each.keep, "path": paths.get(id_), "keep_path": paths.get(each.keep)}
        for each in found
        for id_, kind in ((other.image, other.kind) for other in each.others)
    ]
    click.echo(f"{counted(len(rows), 'photo')} to spare", err=True)
    show(rows, (str(row["path"] or row["image"]) for row in rows), output)


@click.command()
@click.argument("words", nargs=-1)
@click.option("--like", metavar="IMAGE", help="Search by an image of the library, or by any image file.")
@click.option("--pick", metavar="IMAGE", multiple=True, help="An image that you mean. It refines, and teaches.")
@click.option("--avoid", metavar="WORDS", multiple=True, help="Push down the images that match these words.")
@click.option("--fold/--no-fold", default=True, help="List only the best of near copies, or all of them.")
@count_option
@user_option
@filter_options
@listing_options
@client_options
@reporting
def search(
    words: tuple[str, ...],
    like: str | None,
    pick: tuple[str, ...],
    avoid: tuple[str, ...],
    fold: bool,
    count: int,
    user: str,
    filters: FilterOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Find images by WORDS, or by another image."""
    if bool(words) == bool(like):
        raise click.UsageError("give either WORDS or --like")
    from workers.cli.connection import connect
    from workers.cli.lookup import FileIndex, ids_of, show_page
    from workers.cli.output import counted

    with connect(library) as connection:
        client = connection.client
        wanted = filters.arguments(client)
        find = partial(client.search, user=user, n=count, avoid=",".join(avoid) or None, fold=fold, **wanted)
        if not like:
            session = find(text=" ".join(words) or None)
        elif Path(like).is_file() and not FileIndex(client).id_of(Path(like)):
            session = find(file=Path(like).read_bytes())
        else:
            [image] = ids_of(client, [like])
            session = find(image=image)
        page = client.select(session.session, ids_of(client, pick), n=count, wait=True) if pick else session
        if session.nothing_fits and page.results and not pick:
            click.echo("Nothing seems to fit these words; these are the nearest images", err=True)
        if copies := sum(len(each.copies) for each in page):
            click.echo(f"{counted(copies, 'image')} folded as near copies; --no-fold lists them", err=True)
        show_page(client, page, output, local=not library.url)
