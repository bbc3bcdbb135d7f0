"""A pretrained backbone: how a picture is prepared for it, and what fine-tuning needs of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.encoders.onnx.graph import Graph
from stream_app.encoders.onnx.transformer import Top, Transformer
from stream_app.encoders.weights import PretrainedWeights, Weights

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


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """A pretrained model's parts. `embed` turns the input into tokens, and `layers` is all that comes after."""

    pretrained: PretrainedWeights
    preprocessing: Preprocessing
    heads: int
    gelu_approximation: Literal["none", "tanh"]
    embed: Callable[[Transformer, Weights], str]
    layers: Callable[[Weights], Top]

    def graph(self, exact: bool = False) -> bytes:
        transformer, tokens, top = self.lower_part(0, exact)
        return transformer.graph.serialised(transformer.finish(tokens, top))

    def lower_part(self, depth: int, exact: bool = False) -> tuple[Transformer, str, Top]:
        """A graph as far as the tokens after `depth` blocks, and the layers that are left. -1 leaves one block."""
        weights = self.pretrained.weights()
        size = self.preprocessing.size
        graph = Graph(np.float32, (size, size, 3), exact)
        top = self.layers(weights)
        transformer = Transformer(
            graph=graph, heads=self.heads, gelu_approximation=self.gelu_approximation, coarse=True
        )
        tokens = transformer.through(self.embed(transformer, weights), top.blocks[:depth])
        return transformer, tokens, top._replace(blocks=top.blocks[depth:])
