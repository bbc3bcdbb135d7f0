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
from stream_app.encoders.prompts import APPEAL, KINDS, SUBJECT, WORDS

SIGLIP = Path(__file__).with_name("siglip_directions.npy")


class Directions(NamedTuple):
    """Unit vectors: `appeal` (width,) points toward good pictures, and `words` has a row for each of `WORDS`.

    `kinds` has an array for each of `KINDS`, with a row for each of its texts.
    """

    appeal: Floats
    words: Floats
    kinds: list[Floats]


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
    words = np.array([unit(encode_text(SUBJECT.format(word)).ravel()) for word in WORDS])
    return Directions(appeal, words, [np.array([unit(encode_text(text).ravel()) for text in kind]) for kind in KINDS])


@cache
def _siglip() -> Directions:
    rows = np.load(SIGLIP).astype(np.float32)
    [appeal], words, *kinds = np.split(rows, np.cumsum([1, len(WORDS), *map(len, KINDS[:-1])]))
    return Directions(appeal, words, kinds)


if __name__ == "__main__":
    import platformdirs

    from stream_app.encoders.siglip import Reader

    found = encoded(Reader(platformdirs.user_cache_path("eyeful")))
    np.save(SIGLIP, np.vstack([found.appeal, found.words, *found.kinds]).astype(np.float16))
