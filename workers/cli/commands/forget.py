"""The `eyeful forget` command."""

import sys

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options
from workers.cli.reporting import reporting


@click.command()
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask.")
@client_options
@reporting
def forget(user: str, yes: bool, library: ClientOptions, output: OutputOptions) -> None:
    """Erase a USER's id and ratings, and all that they taught."""
    from workers.cli.connection import connect
    from workers.cli.output import counted, tell

    with connect(library) as connection:
        known = connection.client.request("GET", "users", id=user)
        count = known["ratings"] + known["pending"]
        if count and not yes and sys.stdin.isatty():
            click.confirm(f"Erase {user!r} and {counted(count, 'rating')}, for good?", abort=True, err=True)
        connection.client.erase_user(user, wait=True)
    sentence = f"Erased {user} and {counted(count, 'rating')}" if count else f"{user} has no ratings"
    tell({"user": user, "ratings": count}, sentence, output)
