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

    >>> served(encode_cursor(np.array([3, 7]))).tolist()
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


def encode_cursor(keys: Keys) -> str | None:
    """The cursor that holds these images, which are in order, unless they are too many."""
    if len(keys) >= MOST_SERVED:
        return None
    steps = np.diff(keys, prepend=0).astype("<u4").tobytes()
    packing = zlib.compressobj(wbits=9, memLevel=2)  # Larger tables take longer to clear than a page takes to pack.
    return base64.urlsafe_b64encode(packing.compress(steps) + packing.flush()).decode().rstrip("=")
