"""The `eyeful search` command."""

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
