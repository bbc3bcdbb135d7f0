"""The `eyeful add` command."""

from pathlib import Path
from typing import Any

import click

from workers.cli.options import (
    client_options,
    photos_argument,
    reporting,
    star_options,
)


@click.command()
@photos_argument
@star_options
@client_options
@reporting
def add(photos: tuple[Path, ...], **options: Any) -> None:
    """Index photos and folders of them, with their XMP stars.

    They are read where they are. With --url they are uploaded.
    """
    from workers.cli import photos as actions

    actions.add(photos, options)
