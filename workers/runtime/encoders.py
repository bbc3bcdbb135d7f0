"""Where a process finds encoders."""

from pathlib import Path

import platformdirs

from stream_app.encoders.encoder import Encoder, open_encoder


def encoder_for(name: str, data: Path | None = None, *, now: bool = False) -> Encoder | None:
    """`name` is a built-in encoder's, a path, or the name under which the library in `data` has kept its own."""
    return open_encoder(name, platformdirs.user_cache_path("eyeful"), data and data / "encoders", now=now)


def keep(encoder: Encoder | None, data: Path) -> None:
    """So that the library goes on working when the folder that its encoder came from has gone."""
    if copy_to := getattr(encoder, "keep", None):
        copy_to(data / "encoders")


def name_of(encoder: Encoder | None) -> str:
    return encoder.name if encoder else "none"
