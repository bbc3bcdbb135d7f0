"""The `eyeful status` command."""

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options
from workers.cli.reporting import reporting


@click.command()
@client_options
@reporting
def status(library: ClientOptions, output: OutputOptions) -> None:
    """Show what the library holds, and what is still being learned."""
    from workers.cli.connection import connect
    from workers.cli.output import tell

    with connect(library) as connection:
        figures = connection.client.request("GET", "status")
    rmse = figures["error"]["rmse"]
    rows = {
        name: value
        for name, value in figures.items()
        if name not in ("error", "time", "reads_text") and value not in (None, [])
    }
    rows["prediction error"] = "none yet" if rmse is None else f"{rmse:.2f}"
    tell(figures, "\n".join(f"{name.replace('_', ' '):17}{value}" for name, value in rows.items()), output)
