"""The `eyeful status` command."""

from datetime import datetime
from typing import Any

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
        if name not in ("error", "time", "reads_text", "holdout") and value not in (None, [])
    }
    rows["prediction error"] = "none yet" if rmse is None else f"{rmse:.2f}"
    if holdout := figures.get("holdout"):
        rows |= _holdout_rows(holdout)
    tell(figures, "\n".join(f"{name.replace('_', ' '):17}{value}" for name, value in rows.items()), output)


def _holdout_rows(holdout: dict[str, Any]) -> dict[str, str]:
    started = _minute(holdout["started"])
    period = f"from {started} to {_minute(holdout['stopped'])}" if holdout["stopped"] else f"since {started}"
    rows = {
        "holdout": f"{100 * holdout['share']:g}% held out {period} UTC",
        "users compared": "{personal} personal, {held_out} held out".format_map(holdout["users"]),
    }
    return rows | {rate["measure"]: _finding(rate, holdout["confidence"]) for rate in holdout["rates"]}


def _minute(time: str) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M}"


def _finding(rate: dict[str, Any], confidence: float) -> str:
    if rate["lift"] is None:
        return str(rate["verdict"])
    rates = f"{rate['personal']:.3g} against {rate['held_out']:.3g}"
    interval = f"{confidence:.0%} interval {rate['low']:+.1%} to {rate['high']:+.1%}"
    return f"{rates}: {rate['lift']:+.1%} ({interval}), {rate['verdict']}"
