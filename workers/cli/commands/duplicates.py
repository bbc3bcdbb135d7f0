"""The `eyeful duplicates` command."""

from pathlib import Path

import click

from workers.cli.options import (
    ClientOptions,
    FilterOptions,
    OutputOptions,
    client_options,
    filter_options,
    listing_options,
    user_option,
)
from workers.cli.reporting import reporting


@click.command()
@click.option("--bursts", is_flag=True, help="List the other frames of each burst too.")
@user_option
@filter_options
@listing_options
@client_options
@reporting
def duplicates(bursts: bool, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions) -> None:
    """List the copies and near copies of photos, each with the one to keep. Nothing is deleted."""
    from workers.cli.connection import connect
    from workers.cli.lookup import has_changed
    from workers.cli.output import counted, show

    with connect(library) as connection:
        client = connection.client
        found = client.duplicates(user, bursts=bursts, **filters.arguments(client))
        ids = [id_ for each in found for id_ in (each.keep, *(other.image for other in each.others))]
        images = [image for image in client.look_up(ids) if image]
    paths = {image.id: image.path for image in images}
    changed = {image.id for image in images if not library.url and has_changed(image)}
    if changed:
        click.echo(f"Left out {counted(len(changed), 'changed file')}; `eyeful add` the folders again", err=True)
    rows = [
        {"image": id_, "kind": kind, "keep": each.keep, "path": paths.get(id_), "keep_path": paths.get(each.keep)}
        for each in found
        for id_, kind in ((other.image, other.kind) for other in each.others)
        if changed.isdisjoint((id_, each.keep))
        if library.url or _is_spare(paths.get(id_), paths.get(each.keep))
    ]
    click.echo(f"{counted(len(rows), 'photo')} to spare", err=True)
    show(rows, (str(row["path"] or row["image"]) for row in rows), output)


def _is_spare(path: str | None, kept: str | None) -> bool:
    """Whether a file could go. It cannot if the one to keep has gone since it was indexed, or only links to it."""
    return kept is None or (Path(kept).is_file() and str(Path(kept).resolve()) != path)
