"""Preprocessing: the steps from a picture to a model's input."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.records import Record

Pixels = Annotated[int, Meta(ge=8, le=2048)]
Positive = Annotated[float, Meta(gt=0)]


class Preprocessing(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model's input size, crop and normalisation.

    With a `shorter_side`, the picture is scaled to it and its centre is cropped. Without, it is squeezed whole.

    `mean` and `std` are for red, green and blue from 0 to 1.
    """

    size: Pixels
    shorter_side: Pixels | None = None
    resample: Literal["bicubic", "bilinear"] = "bicubic"
    mean: tuple[float, float, float]
    std: tuple[Positive, Positive, Positive]

    def __post_init__(self) -> None:
        if self.side < self.size:
            raise ValueError("shorter_side is less than size, so the crop would not fit")

    @property
    def side(self) -> int:
        return self.shorter_side or self.size

    def __call__(self, image: Image.Image) -> Floats:
        """The model's input, as (size, size, 3)."""
        box = None
        if self.shorter_side:
            # Scaling just the centre gives the same picture, and a very thin image does not grow to gigabytes.
            whole = np.array(image.size)
            scaled = whole * self.shorter_side // whole.min()
            corner = (scaled - self.size) // 2
            (left, top) = corner * whole / scaled
            (right, bottom) = (corner + self.size) * whole / scaled
            box = left, top, right, bottom
        square = image.resize((self.size, self.size), Image.Resampling[self.resample.upper()], box=box)
        return (np.asarray(square, np.float32) / 255 - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
