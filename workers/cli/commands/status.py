"""The `eyeful status` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    reporting,
)


@click.command()
@client_options
@reporting
def status(**options: Any) -> None:
    """Show what the library holds, and what is still being learned."""
    from workers.cli import asking

    asking.status(options)
