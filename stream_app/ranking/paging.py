"""Cursors for rankings. One holds the images served so far, so no page repeats one, however the models change,
and the service stores nothing.
"""

import base64
import zlib

import numpy as np

from stream_app.core.arrays import Keys
from stream_app.core.errors import InvalidInputError

MOST_SERVED = 10_000


def served(cursor: str | None) -> Keys:
    """The images that a cursor holds.

    >>> served(cursor_after(served(None), [7, 3], count=2)).tolist()
    [3, 7]
    """
    if not cursor:
        return np.zeros(0, np.int64)
    try:
        unpacking = zlib.decompressobj()
        steps = np.frombuffer(unpacking.decompress(base64.urlsafe_b64decode(cursor + "=="), 4 * MOST_SERVED), "<u4")
        if not unpacking.eof:
            raise ValueError
    except (ValueError, zlib.error):
        raise InvalidInputError("cursor: it is not from this listing; pass `next` back as it came") from None
    return steps.cumsum(dtype=np.int64)


def cursor_after(before: Keys, page: list[int], count: int, *, has_put_off: bool = False) -> str | None:
    """The cursor of the next page. There is none after a page that is not full, unless a cap has put images off."""
    keys = np.union1d(before, page)
    if (len(page) < count and not has_put_off) or len(keys) >= MOST_SERVED:
        return None
    steps = np.diff(keys, prepend=0).astype("<u4").tobytes()
    return base64.urlsafe_b64encode(zlib.compress(steps)).decode().rstrip("=")
