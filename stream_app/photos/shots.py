"""The measuring of a photo."""

import platformdirs
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.photos import PLAIN, WITH_FACES, Shot
from stream_app.encoders.directions import directions_of
from stream_app.encoders.encoder import Encoder
from stream_app.encoders.faces import FaceFinder, face_finder
from stream_app.images.capture import capture_in
from stream_app.models.craft import flaws
from stream_app.models.craft.fingerprints import miniature, outline
from stream_app.models.craft.measures import measure
from stream_app.models.craft.parameters import CRAFT


def side_for(encoder: Encoder) -> int:
    """The side to decode a photo at, so that one picture serves both the encoder and `shot_of`."""
    return max(encoder.side, CRAFT.decoded_side)


def method_of(encoder: Encoder) -> int:
    """How `shot_of` measures in this process. A photo that was measured by a lesser method is measured again."""
    return WITH_FACES if _finder(encoder) else PLAIN


def _finder(encoder: Encoder) -> FaceFinder | None:
    # The classic encoder is for those who want no download.
    return face_finder(platformdirs.user_cache_path("eyeful"), may_download=encoder.name != "classic")


def shot_of(picture: Image.Image, content: bytes, name: str, encoder: Encoder, vector: Floats) -> Shot:
    """The shot in a file, from its decoded `picture` and the `vector` that the encoder gave for that."""
    craft = measure(picture, finder.faces(picture) if (finder := _finder(encoder)) else ())
    capture = capture_in(content, name)
    # The first half of a fine-tuned encoder's vector is that of its base.
    base = vector[: encoder.split or None]
    directions = directions_of(encoder.name, len(base), encoder.split)
    margins = flaws.margins(base, directions.kinds) if directions else flaws.Margins()
    return Shot(
        craft=craft,
        junk=flaws.junk_kind(craft, margins, name, capture.has_camera),
        outline=outline(picture),
        pixels=capture.pixels,
        taken=capture.taken,
        camera=capture.camera,
        seconds=capture.seconds,
        bias=capture.bias,
        light=capture.light,
        miniature=miniature(picture),
        body=capture.body,
        method=method_of(encoder),
    )
