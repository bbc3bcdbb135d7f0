"""The ratings that come from the stars which photographers have given in other programs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Event, Rated, RatingDeleted, StarsRead
from stream_app.core.scale import Scale
from stream_app.core.versions import Times, just_now
from stream_app.images.metadata import REJECTED, UNRATED, stars_of
from stream_app.photos.folders import Photo, Skip

# Assumed ratings have times in the first second of 1970, so any real one outranks them and outlives their removal.
FIRST_REAL = clock.SECOND


class StarRules(NamedTuple):
    """The rules for reading stars: whose they are, and whether a photo without any, beside photos that have some,
    counts as disliked.

    `False` takes such ratings back, and `None` leaves them as they are. `is_guess` means that nobody has yet said
    whose the stars are.
    """

    user: str = "me"
    unstarred_low: bool | None = None
    is_guess: bool = False


def owners_rules(folder: Path, known: Mapping[Path, StarRules], unstarred_low: bool | None) -> StarRules:
    """The rules for a folder whose owner was not named: it is that of the nearest known folder above, or the first."""
    named = {path: rules for path, rules in known.items() if not rules.is_guess}
    owner = next((named[path].user for path in (folder, *folder.parents, *named) if path in named), None)
    return StarRules(owner, unstarred_low) if owner else StarRules(unstarred_low=unstarred_low, is_guess=True)


def read_stars(photo: Photo, skip: Skip) -> int | None:
    """The newest sidecar's stars, or else the photo's own. `None` if no file says, or if one is damaged."""
    for file in *(each.path for each in photo.sidecars if each.path.suffix != ".json"), *photo.pictures:
        try:
            stars = stars_of(file)
            if stars is not None:
                return stars
        except InvalidInputError as error:
            skip(file, str(error))
            return None
    return UNRATED if photo.sidecars else None


def star_events(
    photos: Sequence[Photo], known: Callable[[str], StarsRead | None], rules: StarRules, scale: Scale, skip: Skip
) -> Iterator[Event]:
    """The events for the photos' stars.

    Only a change of stars is a new rating, so saving a sidecar again does not undo one given in Eyeful.
    """
    states: dict[Photo, StarsRead] = {}
    for photo in photos:
        before = known(photo.id) or StarsRead(id=photo.id, stamp="", stars=UNRATED)
        states[photo] = state = before.replace(id=photo.id, stamp=photo.stamp)
        if before.stamp != photo.stamp:
            try:
                stars = read_stars(photo, skip)
            except OSError as error:  # It may pass, so nothing is recorded and the next scan tries again.
                skip(Path(error.filename or photo.path), error.strerror or str(error))
                del states[photo]
                continue
            if stars is not None and stars != before.stars:
                states[photo] = state = state.replace(stars=stars)
                is_change = before.stamp or before.stars
                times = just_now() if is_change else Times(time=min(photo.touched // 1000, clock.stamp()))
                yield _rating(photo.id, stars, times, rules, scale)
            yield state
    if rules.unstarred_low is not None:
        yield from _assumed(states, rules, scale)


def first_ratings(photos: Sequence[Photo], rules: StarRules, scale: Scale, skip: Skip) -> list[Rated]:
    """The ratings in the photos' stars, for a caller that keeps no record of what it has read.

    Each has the time of its files.
    """
    return [event for event in star_events(photos, lambda _: None, rules, scale, skip) if isinstance(event, Rated)]


def _rating(image: str, stars: int, times: Times, rules: StarRules, scale: Scale) -> Rated | RatingDeleted:
    if stars == UNRATED and not rules.unstarred_low:
        return RatingDeleted(user=rules.user, image=image, **times)
    rating = scale.converted(max(stars, 1), Scale(1, 5))
    return Rated(user=rules.user, image=image, rating=rating, **times).replace(time=max(times["time"], FIRST_REAL))


def _assumed(states: Mapping[Photo, StarsRead], rules: StarRules, scale: Scale) -> Iterator[Event]:
    starred = {photo.path.parent for photo, state in states.items() if state.stars not in (UNRATED, REJECTED)}
    for photo, state in states.items():
        stands = state.assumed % 2
        time = state.assumed + 1
        if rules.unstarred_low and not stands and state.stars == UNRATED and photo.path.parent in starred:
            yield from (
                Rated(user=rules.user, image=state.id, rating=scale.low, time=time),
                state.replace(assumed=time),
            )
        elif stands and not rules.unstarred_low:
            yield from (RatingDeleted(user=rules.user, image=state.id, time=time), state.replace(assumed=time))
