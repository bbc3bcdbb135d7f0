"""The production feed on a split."""

from dataclasses import replace
from itertools import islice

import numpy as np

from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, blocks
from stream_app.core.events import Interacted, Rated
from stream_app.core.interactions import INTERACTIONS
from stream_app.core.scale import Scale
from stream_app.evaluation.feed.events import Events
from stream_app.evaluation.feed.measures import PAGE
from stream_app.evaluation.feed.split import Split
from stream_app.evaluation.harness import Harness

EVENTS_PER_BATCH = 1000


def product_pages(split: Split, vectors: Floats, scale: Scale) -> list[Keys]:
    """Each tested user's recommendations on the defaults. On a scale of stars, the library is sent the stars."""
    harness = Harness.in_memory(scale)
    harness.add(vectors)
    # The feed holds back what was seen lately by the real clock, so the log is moved to end now.
    now = clock.stamp() // clock.SECOND * clock.SECOND
    _send(harness, replace(split.past, times=split.past.times + now - split.cut), scale)
    harness.settle()

    # Without settling again, neither the crowd nor the shared taste learns from these rows.
    first = split.first
    asked = np.zeros(split.shape[0], np.int64)
    np.maximum.at(asked, first.users, first.times)
    _send(harness, replace(first, times=first.times + now - asked[first.users]), scale)
    return [_page(harness, user, judged) for user, judged in zip(split.tested.tolist(), split.judged, strict=True)]


def _page(harness: Harness, user: int, judged: Keys) -> Keys:
    """The feed offers old clicks and showings again. They are passed over if judged, as for every other method."""
    images = (image for image in map(int, harness.feed(user, PAGE)) if image not in judged)
    return np.fromiter(islice(images, PAGE), np.int64)


def _send(harness: Harness, events: Events, scale: Scale) -> None:
    def event(row: int) -> Rated | Interacted:
        user, image, time = str(events.users[row]), str(events.images[row]), int(events.times[row])
        if scale.likes:
            return Interacted(user=user, image=image, interaction=INTERACTIONS[events.types[row]], time=time)
        return Rated(user=user, image=image, rating=float(events.stars[row]), time=time)

    for rows in blocks(np.arange(len(events)), EVENTS_PER_BATCH):
        harness.learn(*map(event, rows))
