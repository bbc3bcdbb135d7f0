"""A link that signs one person in to the page."""

from typing import Any
from urllib.parse import urlsplit

import click

from eyeful import Client
from stream_app.core.errors import SetupError
from workers.cli.output import tell
from workers.query.auth import is_loopback
from workers.runtime.lockfile import running_at


def invite(name: str, seconds: int, address: str | None, options: dict[str, Any]) -> None:
    if not (url := options["url"] or running_at(options["data"])):
        raise SetupError("no service has this library open; start `eyeful serve` with a key, or name one with --url")
    with Client(url, options["api_key"]) as client:
        token = client.token(name, seconds=seconds)
    page = urlsplit(address or url)
    if page.scheme not in ("http", "https") or not page.hostname:
        raise click.UsageError("write --address as http://NAME:8000")
    link = f"{page.geturl().rstrip('/')}/#/invite?token={token.token}"
    tell({"link": link, "expires": token.expires}, link, options)
    click.echo(
        f"Whoever has this link can act as that user until {token.expires.astimezone():%Y-%m-%d %H:%M}.", err=True
    )
    if is_loopback(page.hostname):
        click.echo("It opens on this machine only; for another device, pass --address http://NAME:PORT.", err=True)
