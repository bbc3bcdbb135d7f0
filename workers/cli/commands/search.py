"""The `eyeful search` command."""

from pathlib import Path

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options, count_option, listing_options, user_option
from workers.cli.reporting import reporting


@click.command()
@click.argument("words", nargs=-1)
@click.option("--like", metavar="IMAGE", help="Search by an image of the library, or by any image file.")
@click.option("--pick", metavar="IMAGE", multiple=True, help="An image that you mean. It refines, and teaches.")
@count_option
@user_option
@listing_options
@client_options
@reporting
def search(
    words: tuple[str, ...],
    like: str | None,
    pick: tuple[str, ...],
    count: int,
    user: str,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Find images by WORDS, or by another image."""
    if bool(words) == bool(like):
        raise click.UsageError("give either WORDS or --like")
    from workers.cli.connection import connect
    from workers.cli.lookup import FileIndex, ids_of, show_page

    with connect(library) as connection:
        client = connection.client
        if not like:
            session = client.search(text=" ".join(words) or None, user=user, n=count)
        elif Path(like).is_file() and not FileIndex(client).id_of(Path(like)):
            session = client.search(file=Path(like).read_bytes(), user=user, n=count)
        else:
            [image] = ids_of(client, [like])
            session = client.search(image=image, user=user, n=count)
        page = client.select(session.session, ids_of(client, pick), n=count, wait=True) if pick else session
        show_page(client, page, output, local=not library.url)
