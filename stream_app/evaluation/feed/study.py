"""The feed study: the product and its rivals on one log."""

import logging
from dataclasses import replace
from itertools import islice

import numpy as np

from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, blocks
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Interacted, Rated
from stream_app.core.interactions import INTERACTIONS
from stream_app.core.scale import Scale
from stream_app.evaluation.feed import comparison
from stream_app.evaluation.feed.comparison import EVERYONE, FEWEST_USERS
from stream_app.evaluation.feed.measures import PAGE, Measured
from stream_app.evaluation.feed.rivals import EASE_IMAGES, RIVALS
from stream_app.evaluation.feed.site_log import SiteLog
from stream_app.evaluation.feed.split import FEW_LIKES, FIRST_LIKES, Events, Split, split_by_time
from stream_app.evaluation.findings import PRODUCT, Report
from stream_app.evaluation.harness import Harness

EVENTS_PER_BATCH = 1000
UNTIMED = "The log has no times, so it was split at random, which can flatter every method."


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


logger = logging.getLogger(__name__)


def evaluate_feed(log: SiteLog, *, most_users: int, seed: int) -> Report:
    random = np.random.default_rng(seed)
    split = _checked_split(log, most_users, random)
    vectors = log.images.vectors

    logger.info("Learning %s rows, and asking for %s pages", f"{len(split.past):,}", f"{len(split.tested):,}")
    methods = {PRODUCT: Measured.of(product_pages(split, vectors, log.scale), split)}

    earlier = split_by_time(split.past, split.shape, most_users, random)
    tuning = earlier if earlier.crowd.nnz and len(earlier.tested) >= FEWEST_USERS else None
    settings = {}
    for name, rival in RIVALS.items():
        logger.info("Fitting %s", name)
        settings[name] = rival.tuned(tuning, vectors)
        methods[name] = rival.measured(split, vectors, settings[name])

    is_new = split.is_newcomer
    groups = {EVERYONE: np.ones_like(is_new), "Regulars": ~is_new, "Newcomers": is_new}
    descriptions = (
        "who liked something new after the cut",
        f"with over {FEW_LIKES} likes to go by",
        f"with at most {FEW_LIKES} likes to go by",
    )
    findings = [
        comparison.against_the_best(methods, groups, "" if log.timed else UNTIMED),
        comparison.against_each(methods, _settings(settings, split, is_tuned=tuning is not None)),
        *(
            comparison.group_measures(title, who, methods, users)
            for (title, users), who in zip(groups.items(), descriptions, strict=True)
        ),
    ]
    setup = {"Log": str(log), "Images": str(log.images), **_described(log, split), "Seed": str(seed)}
    return Report(title=f"{PRODUCT} on the feed", setup=setup, findings=findings)


def _checked_split(log: SiteLog, most_users: int, random: np.random.Generator) -> Split:
    if len(log.images.ids) <= PAGE:
        raise InvalidInputError(
            f"{log.images.source}: all of its images fit on one page of {PAGE}; give the site's whole catalogue"
        )
    if not log.events.strengths.any():
        liked = "likes, clicks, saves, downloads or purchases"
        liked = liked if log.scale.likes else f"ratings of {log.scale.liked_from:g} or more, on the scale {log.scale}"
        raise InvalidInputError(f"{log.source}: it holds no {liked}, so a feed has nothing to find; add them")
    split = split_by_time(log.events, log.shape, most_users, random)
    if not split.crowd.nnz:
        raise InvalidInputError(
            f"{log.source}: no like is older than the last fifth of them, so there is nothing to learn from; "
            "give a longer log, or leave out its times if they are all the same"
        )
    if len(split.tested) < FEWEST_USERS:
        raise InvalidInputError(
            f"{log.source}: a comparison needs {FEWEST_USERS} users who like something new in the last fifth of the "
            f"likes, and it has {len(split.tested)}; give a log with more users"
        )
    return split


def _settings(settings: dict[str, float], split: Split, *, is_tuned: bool) -> str:
    chosen = "; ".join(f"{name}, {rival.setting} {settings[name]:g}" for name, rival in RIVALS.items() if rival.setting)
    how = "were chosen on an earlier cut" if is_tuned else "are middle values, as the log is too small to choose them"
    totals = np.sort(split.crowd.sum(0))[::-1]
    text = (
        f"{PRODUCT} is on its defaults. The other methods' settings {how}: {chosen}. "
        'EASE is from Harald Steck, "Embarrassingly Shallow Autoencoders for Sparse Data".'
    )
    if totals[EASE_IMAGES:].any():
        share = totals[:EASE_IMAGES].sum() / totals.sum()
        text += f" It knows only the {EASE_IMAGES:,} most liked images, which have {share:.0%} of the likes."
    return text


def _described(log: SiteLog, split: Split) -> dict[str, str]:
    cut = f"At {clock.to_datetime(split.cut):%Y-%m-%d %H:%M} UTC" if log.timed else "At random, for want of times"
    unliked = np.mean(split.crowd.sum(0)[split.hidden.images] == 0)
    arrivals = np.count_nonzero(~np.isin(split.tested, split.past.users))
    return {
        "Cut": f"{cut}, with {split.crowd.nnz:,} likes before it",
        "Tested": f"{len(split.tested):,} users with {len(split.hidden):,} hidden likes, {unliked:.0%} of them of "
        f"images that nobody had liked before. {arrivals:,} of the users came after the cut, and their own pages go "
        f"by up to {FIRST_LIKES} first likes",
    }
