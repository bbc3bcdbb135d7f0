"""The `Encoder` protocol, and the look-up of an encoder by name."""

import functools
import threading
from pathlib import Path
from typing import Protocol, cast

from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.errors import SetupError

_TRAITS = {"siglip": (768, 224, True), "dinov2": (384, 256, False), "classic": (109, 128, False)}


class Encoder(Protocol):
    """A model that turns images, and perhaps texts, into vectors of one space. Any number of threads may share one."""

    name: str

    width: int
    """The length of every vector."""

    side: int
    """The pixels that it needs on an image's shorter side; pass this to `decode`."""

    split: int
    """0, or half the width if search takes the first half of a vector and taste the second."""

    reads_text: bool

    def encode_image(self, image: Image.Image) -> Floats:
        """The float32 vector of an RGB image: finite, never all zero, and dependent on that image alone."""

    def encode_text(self, text: str) -> Floats:
        """The float32 vector of a description. Raises `InvalidInputError` unless `reads_text`."""


class Deferred:
    """An encoder that is loaded, and perhaps downloaded, only once it has something to encode."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self.split = 0
        self.width, self.side, self.reads_text = _TRAITS[name]
        self._load = functools.cache(functools.partial(load_encoder, name, cache))
        self._loading = threading.Lock()

    def encode_image(self, image: Image.Image) -> Floats:
        return self._loaded().encode_image(image)

    def encode_text(self, text: str) -> Floats:
        return self._loaded().encode_text(text)

    def _loaded(self) -> Encoder:
        with self._loading:
            return cast("Encoder", self._load())


def open_encoder(name: str, cache: Path, kept: Path | None = None, *, now: bool = False) -> Encoder | None:
    """The encoder with this name or path.

    One of the user's own may be among those `kept`; a built-in one loads when used, or `now`.
    """
    if name in (*_TRAITS, "none"):
        return load_encoder(name, cache) if now or name == "none" else Deferred(name, cache)
    from stream_app.encoders.custom import Custom

    path = kept / name if kept and (kept / name).exists() else Path(name).expanduser()
    if not path.exists() and name.startswith("custom-"):
        raise SetupError(
            f"the encoder {name} is not here; give --encoder its folder, as in the first library's encoders/"
        )
    if not path.exists():
        raise SetupError(
            f"there is no encoder {name!r} here; give siglip, dinov2, classic, none, or an encoder's folder"
        )
    return Custom(path, cache)


def load_encoder(name: str, cache: Path) -> Encoder | None:
    """The built-in encoder called `name`, or None for "none". A pretrained one is built in `cache` on first use."""
    # Imported on demand, so that a process pays only for the runtime that it uses.
    match name:
        case "siglip":
            from stream_app.encoders.siglip import Siglip

            return Siglip(cache)
        case "dinov2":
            from stream_app.encoders.dinov2 import Dinov2

            return Dinov2(cache)
        case "classic":
            from stream_app.encoders.classic import Classic

            return Classic()
        case "none":
            return None
        case _:
            raise SetupError(f"there is no encoder called {name!r}; choose siglip, dinov2, classic or none")
