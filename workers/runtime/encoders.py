"""Where a process finds encoders."""

from pathlib import Path

import platformdirs

from stream_app.encoders.encoder import Encoder, open_encoder


def encoder_for(name: str, data: Path | None = None, *, now: bool = False) -> Encoder | None:
    """The encoder that `name` stands for: a built-in one, a folder, or a copy that the library in `data` keeps."""
    return open_encoder(name, platformdirs.user_cache_path("eyeful"), data and data / "encoders", now=now)


def keep_copy(encoder: Encoder | None, data: Path) -> None:
    """Copies a custom encoder into the data folder, so that the library outlives the folder that it came from."""
    copy_to = getattr(encoder, "keep", None)
    if copy_to:
        copy_to(data / "encoders")


def name_of(encoder: Encoder | None) -> str:
    """The name under which a library records its encoder."""
    return encoder.name if encoder else "none"
