"""The end of a change of encoder, which takes many commits. If it is cut short, whoever opens the library goes on."""

import secrets

import numpy as np

from stream_app.catalog.tables import IMAGE_CHANGES, IMAGES, SUMMARY, ImageChange, Summary, vectors_in
from stream_app.core.arrays import blocks
from stream_app.library.tables import ONLY, SWITCHING
from stream_app.library.transaction import Transaction
from stream_app.storage.partitions import LIBRARY
from stream_app.storage.store import Store, checkpoint_of

IMAGES_PER_COMMIT = 4096


def finish_switch(store: Store) -> None:
    """Marks as stale the images that have no vector in the new space, and then starts a new edition."""
    checkpoint = checkpoint_of(store, LIBRARY)
    encoder = SWITCHING.get(store, ONLY)
    if encoder is None:
        return
    images = IMAGES.scan(store)
    for keys in blocks(np.array(sorted(images), np.int64), IMAGES_PER_COMMIT):
        encoded = vectors_in(encoder).read(store, keys.tolist())
        if changed := [key for key in keys.tolist() if images[key].stale == (key in encoded)]:
            transaction = Transaction(store, LIBRARY, checkpoint)
            for key in changed:
                transaction[IMAGES][key] = images[key].replace(stale=key not in encoded)
            checkpoint = transaction.commit()

    transaction = Transaction(store, LIBRARY, checkpoint)
    summary = transaction[SUMMARY][ONLY] or Summary()
    transaction[SUMMARY][ONLY] = summary.replace(revised=transaction.number, edition=summary.edition + 1)
    # With no way into the new edition, every replica and snapshot of the old space is out of date.
    transaction[IMAGE_CHANGES].written |= dict.fromkeys(IMAGE_CHANGES.scan(store))
    change = ImageChange(token=secrets.randbits(62), images=[], vectors=[], aliases=[])
    transaction[IMAGE_CHANGES][summary.edition + 1] = change
    transaction[SWITCHING][ONLY] = None
    transaction.commit()
