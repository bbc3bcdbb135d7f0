"""The options of `eyeful serve`."""

import os
from pathlib import Path

import click
import platformdirs

from workers.cli.options import Folder, option, until_interrupted


@click.command()
@click.argument("folders", metavar="[PHOTO_FOLDER]...", nargs=-1, type=Folder(exists=True))
@option(
    "--data",
    type=Folder(exists=False),
    default=platformdirs.user_data_path("eyeful", appauthor=False),
    help="The folder that holds the library.",
)
@option("--port", type=click.IntRange(0, 65535), default=8000, help="With 0, any free port.")
@option("--host", default="127.0.0.1", help="Any but a loopback address needs an API key.")
@option("--api-key", help="Callers must send it as `Authorization: Bearer KEY`.")
@option("--scale", metavar="LOW:HIGH", help="The range of ratings, or `likes`. A new library takes 1:5.")
@option(
    "--encoder",
    type=click.Choice(["siglip", "dinov2", "classic", "none"]),
    help="What turns images into vectors; with none, callers send them. A new library takes siglip.",
)
@option("--namespace", default="eyeful", help="Sets the library apart in a shared backend; SQLite needs none.")
def serve(
    folders: tuple[Path, ...],
    data: Path,
    port: int,
    host: str,
    api_key: str | None,
    scale: str | None,
    encoder: str | None,
    namespace: str,
) -> None:
    """Index the photo folders, learn from events, and answer over HTTP."""
    # OpenMP reads this once, as it loads, and applies it to threads that start later too.
    os.environ["OMP_NUM_THREADS"] = "1"
    with until_interrupted():
        from stream_app.taste.scale import Scale
        from workers import console, serve

        try:
            parsed = None if scale is None else Scale.parse(scale)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--scale") from error
        console.start_logging()
        serve.serve(folders, data=data, host=host, port=port, api_key=api_key, encoder_name=encoder, scale=parsed)
