"""Reads a user's ratings from the store into the form that the taste model takes."""

import numpy as np

from stream_app.arrays import Floats
from stream_app.replica import Replica
from stream_app.storage.layout import RATINGS, Profile
from stream_app.taste.model import History


def history(replica: Replica, user: int | None, profile: Profile, centre: Floats, newest: int | None = None) -> History:
    """The ratings of live images, or only the newest so many. An unknown user has none."""
    stored = RATINGS.scan(replica.library.store, [] if user is None else [user])
    rows = sorted((each.time, image, each.value) for (_, image), each in stored.items() if each.value is not None)
    images, values = np.array([row[1] for row in rows], np.int64), np.array([row[2] for row in rows])
    kept = np.flatnonzero(replica.catalog.live(images))[-newest if newest else None :]
    return History(
        images[kept],
        replica.catalog.features(images[kept], centre),
        replica.library.settings.scale.standardise(values[kept]),
        np.array(profile.topic_counts),
    )
