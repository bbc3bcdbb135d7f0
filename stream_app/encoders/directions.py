"""The directions that the prompts have in an encoder's space.

SigLIP's weights are pinned, so its directions are the same for every library. They are kept in a file beside this one,
and no process needs the text tower to have them. After a change to the prompts, run this module to write it again.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.encoders.prompts import APPEAL, PLAIN, WORDS

SIGLIP = Path(__file__).with_name("siglip_directions.npy")


class Directions(NamedTuple):
    """Unit vectors: `appeal` (width,) points toward good pictures, and `words` has a row for each of `WORDS`."""

    appeal: Floats
    words: Floats


def directions_of(encoder: str, width: int, split: int = 0) -> Directions | None:
    """The directions for a library with this encoder and taste features of this width, if there are any.

    Only a fine-tuned encoder has a `split`, and its width tells the base. Fine-tuning turns the vectors so little
    that SigLIP's directions hold in the tuned half too.
    """
    from_siglip = encoder == "siglip" or split > 0
    return _siglip() if from_siglip and width == len(_siglip().appeal) else None


def encoded(encode_text: Callable[[str], Floats]) -> Directions:
    """The directions as a text tower gives them."""

    def direction(text: str, opposite: str) -> Floats:
        return unit(unit(encode_text(text).ravel()) - unit(encode_text(opposite).ravel()))

    appeal = unit(np.mean([direction(*pair) for pair in APPEAL], axis=0))
    return Directions(appeal, np.array([direction(text, PLAIN) for text in WORDS.values()]))


@cache
def _siglip() -> Directions:
    rows = np.load(SIGLIP).astype(np.float32)
    return Directions(rows[0], rows[1:])


if __name__ == "__main__":
    import platformdirs

    from stream_app.encoders.siglip import Reader

    np.save(SIGLIP, np.vstack(encoded(Reader(platformdirs.user_cache_path("eyeful")))).astype(np.float16))
