"""The ratings that come from the stars which photographers have given in other programs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.core import clock
from stream_app.core.events import Event, ImageLabelled, Rated, RatingDeleted, StarsRead
from stream_app.core.photos import REJECTED, UNRATED
from stream_app.core.scale import Scale
from stream_app.core.versions import Times, just_now
from stream_app.photos.descriptions import keywords_of
from stream_app.photos.files import File
from stream_app.photos.folders import Photo, Skip
from stream_app.photos.statements import Said, Statement, flagged_stars, newest_change, newest_statement, read_files

# Assumed ratings have times in the first second of 1970, so any real one outranks them and outlives their removal.
FIRST_REAL = clock.SECOND
# A file server's clock may be this far behind.
CLOCKS_DIFFER = 300 * clock.SECOND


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


def star_events(
    photos: Sequence[Photo], known: Callable[[str], StarsRead | None], rules: StarRules, scale: Scale, skip: Skip
) -> Iterator[Event]:
    """The events for the photos' stars, and for their keywords, which become tags.

    Only a change of stars is a new rating, so saving a sidecar again does not undo one given in Eyeful.
    """
    before = {photo: known(photo.id) for photo in photos}
    changed = [photo for photo, state in before.items() if not state or _is_outdated(state, photo)]
    readings = dict(_read(changed, skip))
    trusted = _folders_without_default_star(readings)
    states: dict[Photo, StarsRead] = {}
    for photo, old in before.items():
        if photo in readings:
            state, times = _updated(photo, old, readings[photo], trusts_darktable=photo.path.parent in trusted)
            state = state.replace(keywords=keywords_of(photo))
            if (had := set(old.keywords or () if old else ())) != (has := set(state.keywords or ())):
                added = tuple(each for each in state.keywords or () if each not in had)
                yield ImageLabelled(id=photo.id, add_tags=added, remove_tags=tuple(had - has), **just_now())
        elif old:
            state, times = old.replace(id=photo.id), None
        else:
            continue
        state = state.replace(is_guess=rules.is_guess and (not old or old.is_guess))
        if old and old.is_guess and not state.is_guess and rules.user != StarRules().user and state.stars:
            times = times or _times_of(photo)
        if times:
            yield _rating(photo.id, state.stars, times, rules, scale)
        if not old or state != old.replace(id=photo.id):
            yield state
        states[photo] = state
    if rules.unstarred_low is not None:
        yield from _assumed(states, rules, scale)


def _is_outdated(state: StarsRead, photo: Photo) -> bool:
    return state.stamp != photo.stamp or state.keywords is None


def rating_for(stars: int, scale: Scale) -> float:
    """The rating that stars stand for. A rejection is the lowest."""
    return scale.converted(max(stars, 1), Scale(1, 5))


def first_ratings(photos: Sequence[Photo], rules: StarRules, scale: Scale, skip: Skip) -> list[Rated]:
    """The ratings in the photos' stars, for a caller that keeps no record of what it has read.

    Each has the time of its files.
    """
    return [event for event in star_events(photos, lambda _: None, rules, scale, skip) if isinstance(event, Rated)]


def _read(photos: Sequence[Photo], skip: Skip) -> Iterator[tuple[Photo, Said]]:
    for photo in photos:
        try:
            yield photo, read_files(photo, skip)
        except OSError as error:  # It may pass, so nothing is recorded and the next scan tries again.
            skip(Path(error.filename or photo.path), error.strerror or str(error))


def _folders_without_default_star(readings: Mapping[Photo, Said]) -> set[Path]:
    """The folders in which darktable has left as many photos without stars as with one, so a person gave that one."""
    counts = Counter(
        (photo.path.parent, each.rating)
        for photo, said in readings.items()
        for each in said.values()
        if each.from_darktable
    )
    return {folder for folder, _ in counts if counts[folder, UNRATED] >= counts[folder, 1] > 0}


def _updated(
    photo: Photo, old: StarsRead | None, said: Said, *, trusts_darktable: bool
) -> tuple[StarsRead, Times | None]:
    """The record of a photo that has been read, and the times of the rating or deletion that it calls for, if any."""
    newest = newest_statement(photo, said, trusts_darktable=trusts_darktable)
    remembered = old.files if old and old.files else {}
    before = {file: remembered[role] for file in said if (role := _role(photo, file)) in remembered}
    given = old.given if old else UNRATED
    change = newest_change(before, said, given)
    # darktable starts a sidecar of its own with the stars that Eyeful wrote into `a.xmp`.
    written = {each.rating for each in before.values() if each.is_as_written}
    is_new = newest and newest.file not in before and not (said[newest.file].from_darktable and newest.stars in written)
    statement = change or (newest if is_new else None)
    given = statement.stars if statement else given

    # A file that is damaged may be mended. One that is deleted takes no stars or flag with it.
    present = {_role(photo, file) for file in photo.files}
    files = {role: each for role, each in remembered.items() if role in present or each.flag}
    files |= {_role(photo, file): each for file, each in said.items()}
    stars = given or flagged_stars(files.values())
    state = StarsRead(
        id=photo.id, stamp=photo.stamp, stars=stars, given=given, files=files, assumed=old.assumed if old else 0
    )
    if not old:
        return state, _times_of(photo) if stars else None
    if old.files is None:
        return _upgraded(old, state, said, newest)
    # The stars that Eyeful wrote were not read, so a change to them counts even if it leads back to the old ones.
    overrules_ours = change is not None and before[change.file].is_as_written
    return state, _times_of_change(photo, old) if stars != old.stars or overrules_ours else None


def _upgraded(old: StarsRead, state: StarsRead, said: Said, newest: Statement | None) -> tuple[StarsRead, Times | None]:
    """The update of a record of format 1, which has the stars but not the file that they came from.

    If the stars only differ because they are now read better, that corrects the rating which the first reading gave,
    and yields to any other.
    """
    seen = old.stamp.split()
    saved = {file for file in said if f"{file.size}:{file.modified}" not in seen}
    if state.stars == old.stars:
        return state, None
    if newest and newest.file in saved and newest.stars != old.stars:
        return state, just_now()
    if not (state.stars or saved or any(each.may_be_default for each in said.values())):
        return state.replace(stars=old.stars, given=old.stars), None  # Their sidecar has been deleted.
    return state, Times(time=last_change(old.stamp) + 1 if old.stars else FIRST_REAL)


def last_change(stamp: str) -> int:
    """The latest time in a photo's stamp, in microseconds."""
    return max(map(int, re.findall(r":(\d+)", stamp)), default=0) // 1000


def _times_of_change(photo: Photo, old: StarsRead) -> Times:
    """The latest that the stars can have been changed. A rating that was given since, in Eyeful, stands."""
    saved = last_change(photo.stamp)
    is_long_ago = last_change(old.stamp) < saved < clock.stamp() - CLOCKS_DIFFER
    return Times(time=saved + CLOCKS_DIFFER) if is_long_ago else just_now()


def _role(photo: Photo, file: File) -> str:
    """The part of a file's name that stays when its photo is renamed, such as ".jpg.xmp"."""
    name = file.path.name.lower()
    stem = photo.path.stem.lower()
    return name.removeprefix(stem) if name.startswith(stem) and not name.endswith(".json") else Path(name).suffix


def _times_of(photo: Photo) -> Times:
    return Times(time=min(photo.touched // 1000, clock.stamp()))


def _rating(image: str, stars: int, times: Times, rules: StarRules, scale: Scale) -> Rated | RatingDeleted:
    if stars == UNRATED and not rules.unstarred_low:
        return RatingDeleted(user=rules.user, image=image, **times)
    rating = rating_for(stars, scale)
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
