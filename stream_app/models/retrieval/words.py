"""What an image has learned from the texts that found it, for searches in other words."""

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.models.retrieval.lessons import LessonIndex
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking


def quantized(embedding: Floats) -> bytes:
    """A text's direction in a byte for each dimension."""
    return bytes(np.rint(127 * embedding / (abs(embedding).max() or 1)).astype(np.int8))


def gains_by_words(lessons: LessonIndex, text: Floats, likeness: Ranking) -> Floats:
    """What each image gains for having been picked for texts that are like this one.

    Any picked image has been found by texts a little like it, and that much would bury those that nobody has picked.
    So only the residual counts: how much nearer its texts are than its `likeness` leads one to expect, by a regression
    over the first page. An image further down gains nothing, and neither does one that only one person has picked.
    """
    rows = np.argsort(-likeness.scores, kind="stable")[: RETRIEVAL.first_page]
    found = {
        row: [each for each in lessons.texts_that_found(image) if len(each) == len(text)]
        for row, image in zip(rows.tolist(), likeness.images[rows].tolist(), strict=True)
    }
    known = {row: texts for row, texts in found.items() if len(texts) > 1}
    gains = np.zeros(len(likeness.images))
    if len(known) > 2:
        people = np.array([*map(len, known.values())])
        texts = np.frombuffer(b"".join(each for own in known.values() for each in own), np.int8).reshape(-1, len(text))
        cosines = unit(np.add.reduceat(unit(texts.astype(np.float32)), people.cumsum() - people)) @ text
        looks = np.stack([np.ones(len(known)), likeness.scores[[*known]]], axis=1)
        residuals = cosines - looks @ np.linalg.lstsq(looks, cosines)[0]
        gains[[*known]] = RETRIEVAL.words_weight * (residuals - RETRIEVAL.words_margin) * (1 - 1 / people)
    return gains
