"""The commands for people: `invite` and `forget`."""

import sys
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from stream_app.core.errors import InvalidInputError, SetupError
from workers.cli.options import LOCATION_OPTIONS, ClientOptions, OutputOptions, client_options
from workers.cli.parsing import parse_duration
from workers.cli.reporting import reporting
from workers.cli.unused_options import unused

if TYPE_CHECKING:
    from eyeful import Client


@click.command()
@click.argument("name")
@click.option("--valid", metavar="30d", default="30d", callback=parse_duration, help="How long the link works.")
@click.option("--address", metavar="URL", help="The service's address as their device knows it.")
@click.option("--field", "fields", metavar="NAME", multiple=True, help="A field of yours that they may read.")
@click.option("--new", is_flag=True, help="Start a new person, even if a known name is spelled nearly the same.")
@client_options
@reporting
def invite(
    name: str,
    valid: float,
    address: str | None,
    fields: tuple[str, ...],
    new: bool,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Print a link that opens the page as NAME, with their own ratings and no others. The service must be running."""
    from eyeful import Client
    from workers.cli.connection import check_settings
    from workers.cli.output import tell
    from workers.query.auth import is_loopback
    from workers.runtime.lockfile import running_at

    unused({*LOCATION_OPTIONS} - {"data"}, "on an invitation, which needs the --url of a query worker")
    url = library.url or running_at(library.location.data)
    if not url:
        raise SetupError("no service has this library open; start `eyeful serve` with a key, or name one with --url")
    with Client(url, library.api_key) as client:
        check_settings(client, library)
        if not new and (alike := _alike(client, name)):
            raise InvalidInputError(f"{name!r} would be a new person beside {alike!r}; invite that name, or pass --new")
        token = client.token(name, seconds=round(valid), fields=fields)
    page = urlsplit(address or url)
    if page.scheme not in ("http", "https") or not page.hostname:
        raise click.UsageError("write --address as http://NAME:8000")
    link = f"{page.geturl().rstrip('/')}/#/invite?token={token.token}"
    tell({"link": link, "expires": token.expires}, link, output)
    click.echo(
        f"Whoever has this link can act as that user until {token.expires.astimezone():%Y-%m-%d %H:%M}.", err=True
    )
    if is_loopback(page.hostname):
        click.echo("It opens on this machine only; for another device, pass --address http://NAME:PORT.", err=True)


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
        alike = _alike(connection.client, user)
        connection.client.erase_user(user, wait=True)
    if alike:
        raise InvalidInputError(f"{user!r} has no ratings, and {alike!r} was not erased; give that name if it is meant")
    sentence = f"Erased {user} and {counted(count, 'rating')}" if count else f"{user} has no ratings"
    tell({"user": user, "ratings": count}, sentence, output)


def _alike(client: "Client", name: str) -> str | None:
    """A known name that differs from an unknown one only in case, accents or punctuation."""
    from stream_app.catalog.text_index import words_of

    if client.ratings(name) or client.interactions(name):
        return None
    known = (each.user for each in client.active_users(n=1000) if each.images)
    return next((each for each in known if each != name and words_of(each) == words_of(name) != []), None)
