"""A library's facts as events, from which another library can be rebuilt in any setting."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from stream_app.catalog.tables import (
    ALIASES,
    EARLY_DELETIONS,
    EARLY_LABELS,
    IMAGES,
    IMPORTS,
    RESTORED_FOLDERS,
    SOURCES,
    STARS,
    SUMMARY,
    WATCHES,
    ImageName,
    Labels,
    Summary,
    vectors_in,
)
from stream_app.core import events
from stream_app.core.actions import Action, Rating
from stream_app.core.fields import Value
from stream_app.core.marks import verdicts
from stream_app.core.people import Person
from stream_app.core.photos import FolderRestored, SampleFile
from stream_app.core.versions import Version
from stream_app.library.library import Library
from stream_app.library.tables import DEAD_LETTERS, ONLY
from stream_app.models.retrieval.codes import Label
from stream_app.models.retrieval.feedback import founded_by
from stream_app.photos.stored_culls import all_culls
from stream_app.search.tables import EDITS, SELECTIONS, Selection, all_codes
from stream_app.storage.store import Store
from stream_app.users.people import People
from stream_app.users.tables import FORMER_SECRETS, PENDING, PEOPLE, RATINGS, USERS, User

# A bound on the size of a folder's fact, and on the files that are hashed to recognize it.
SAMPLE_SIZE = 256


def folder_facts(store: Store) -> Iterator[FolderRestored]:
    """The watched folders for an archive, and those of earlier archives that have not been found yet."""
    yield from (folder for folder in RESTORED_FOLDERS.scan(store).values() if not folder.is_found)
    watches = {Path(os.fsdecode(watch.path)): watch for watch in WATCHES.scan(store).values()}
    sources = SOURCES.scan(store) if watches else {}
    lost = {key for key, image in IMAGES.read(store, sources).items() if image.lost}
    for folder, watch in watches.items():
        start = os.fsencode(str(folder).rstrip(os.sep) + os.sep)
        files = {
            key: SampleFile(source.path.removeprefix(start), source.size, source.digest)
            for key, source in sources.items()
            if source.path.startswith(start)
        }
        patterns = (each for above in (folder, *folder.parents) if above in watches for each in watches[above].excluded)
        sample = _sample([files[key] for key in sorted(files.keys() - lost or files)])
        yield FolderRestored(path=watch.path, excluded=tuple(dict.fromkeys(patterns)), sample=sample)


def _sample(files: Sequence[SampleFile]) -> tuple[SampleFile, ...]:
    """Takes files from each subfolder in turn, so that a subfolder is recognized by itself."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.path.rpartition(os.fsencode(os.sep))[0]].append(file)
    in_turn = chain.from_iterable(zip_longest(*by_folder.values()))
    return tuple(islice((file for file in in_turn if file), SAMPLE_SIZE))


Fact = (
    events.ImageAdded
    | events.ImageLabelled
    | events.StarsRead
    | events.Rated
    | events.Interacted
    | events.RatingDeleted
    | events.Moved
    | events.UserNamed
    | events.UserErased
    | events.PersonKnown
    | events.FormerSecret
    | events.Selected
    | events.ImageExcluded
    | events.CodeEdit
    | events.ImageDeleted
    | events.DeadLetter
    | events.FileImported
    | events.CullEvent
    | FolderRestored
)

_AT_ONCE = 256
# So that no fact outgrows a request or a message, however long a session or a list of merges has become.
_PER_FACT = 500


class _Holder(NamedTuple):
    """A user, and their rows by image id."""

    hash: str
    user: User
    rows: dict[str, Rating]


class Export:
    """One reading of a library's facts.

    The library may change while it is read. What it held at the start is all there.

    `settle` returns once the learners have learned what is in the log.
    """

    def __init__(self, library: Library, settle: Callable[[], None]) -> None:
        self._library = library
        self._store = library.store
        self._settle = settle
        self._ids: list[str] = []
        self._deletions: list[events.ImageDeleted] = []

    def facts(self) -> Iterator[Fact]:
        """All the facts, in the order in which they are to be restored.

        Edits of codes come before the selections, which name the codes as those edits have left them.

        Deletions come last, since the selections were made while their images were there.
        """
        store = self._store
        people = self._settled_people()
        early_labels = EARLY_LABELS.scan(store)
        early_deletions = EARLY_DELETIONS.scan(store)
        selections = SELECTIONS.scan(store)
        codes = all_codes(store)
        yield from folder_facts(store)
        yield from EDITS.scan(store).values()
        for id_, labels in early_labels.items():
            yield from (event.replace(early=True) for event in _labelled(id_, labels))
        yield from (
            events.ImageDeleted(id=id_, early=True, **each.stamp.times()) for id_, each in early_deletions.items()
        )
        yield from self._new_images()
        authors = {selection.author for selection in selections.values() if selection.author}
        secrets = {self._library.settings.secret, *FORMER_SECRETS.scan(store).values()}
        yield from (events.FormerSecret(secret=secret) for secret in sorted(secrets))
        yield from self._people(people)
        ids = {hashed: user.id for hashed, user in USERS.read(store, authors).items()}
        for session, selection in sorted(selections.items(), key=lambda each: each[1].time):
            user = None if selection.by else ids.get(selection.author or "")
            judgment = codes.judgments.get(session)
            code = founded_by(session) if judgment is None or judgment.code is None else judgment.code
            label = codes.labels.get(code) or Label()
            placement = events.Placement(code, label.name, label.merged)
            yield from self._selected(session, selection, user, placement)
        for code, images in ((code, sorted(label.excluded)) for code, label in codes.labels.items() if label):
            yield from (events.ImageExcluded(code=code, image=self._id(image)) for image in images)
        for each in self._users(people):
            yield from self._user_facts(*each) if isinstance(each, _Holder) else [each]
        yield from all_culls(store)
        yield from DEAD_LETTERS.scan(store).values()
        yield from (events.FileImported(digest=d, time=time) for d, time in IMPORTS.scan(store).items())
        yield from self._deletions

    def feedback(self) -> Iterator[Fact]:
        """The ratings, interactions, deletions and selections alone."""
        self._ids = [image.id for _, image in sorted(IMAGES.scan(self._store).items())]
        people = self._settled_people()
        selections = SELECTIONS.scan(self._store)
        for each in self._users(people):
            if isinstance(each, _Holder):
                yield from self._user_facts(*each)
        yield from self._new_images()
        users = USERS.read(self._store, {each.author for each in selections.values() if each.author})
        for session, selection in selections.items():
            user = users.get(selection.author or "")
            yield from self._selected(session, selection, user.id if user else None, None)

    def ratings(self) -> Iterator[Fact]:
        """The ratings alone, with those that interactions imply."""
        self._ids = [image.id for _, image in sorted(IMAGES.scan(self._store).items())]
        for each in self._users(self._settled_people()):
            if isinstance(each, _Holder) and each.user.id:
                rated = ((image, row.value, row.time) for image, row in each.rows.items() if row.value is not None)
                yield from (events.Rated(user=each.user.id, image=i, rating=r, time=t) for i, r, t in rated)

    def _new_images(self) -> Iterator[Fact]:
        count = (SUMMARY.get(self._store, ONLY) or Summary()).keys
        store = self._store
        aliases = defaultdict(list)
        for id_, key in ALIASES.scan(store).items():
            aliases[key].append(id_)
        for start in range(len(self._ids), count, _AT_ONCE):
            keys = range(start, min(start + _AT_ONCE, count))
            images = IMAGES.read(store, keys)
            vectors = vectors_in(self._library.settings.space).read(store, keys)
            sources = SOURCES.read(store, keys)
            stars = STARS.read(store, keys)
            for key, image in sorted(images.items()):
                self._ids.append(image.id)
                yield from _labelled(image.id, image.labels)
                yield events.ImageAdded(
                    id=image.id,
                    vector=b"" if image.stale else vectors[key],
                    source=sources.get(key),
                    upload=None if image.deleted else image.upload,
                    aspect=image.aspect,
                    shot=image.shot,
                    imported=image.imported,
                    first_time=image.added,
                    origin=image.origin,
                    lost=image.lost,
                    former_ids=[id_ for id_ in aliases[key] if id_ != image.id],
                    **image.version.stamp.times(),
                )
                if key in stars:
                    yield stars[key].replace(id=image.id)
                if image.deleted:
                    self._deletions.append(events.ImageDeleted(id=image.id, **image.version.stamp.times()))

    def _settled_people(self) -> dict[str, Person]:
        """Those who have merged or been erased, once all that they had done has been passed on or removed."""
        people = self._changed_people()
        self._settle()
        return people

    def _changed_people(self) -> dict[str, Person]:
        """Each under all of their hashes, as the library that restores them may know only one of those."""
        known = People(self._library)
        rows = PEOPLE.scan(self._store)
        people = {hashed: known[hashed] if person.same_as else person for hashed, person in rows.items()}
        return {hashed: person.replace(active=0) for hashed, person in people.items() if person.changes}

    def _people(self, people: Mapping[str, Person]) -> Iterator[events.PersonKnown]:
        known = People(self._library)
        for hashed, person in people.items():
            changes = [each._replace(into=each.into and known.canonical(each.into)) for each in person.changes]
            for start in range(0, len(changes), _PER_FACT):
                some = tuple(changes[start : start + _PER_FACT])
                yield events.PersonKnown(hash=hashed, person=person.replace(changes=some))

    def _users(self, people: Mapping[str, Person]) -> Iterator[Fact | _Holder]:
        """Each user with their rows, and the facts of the images and people that come in the meantime."""
        yield from self._holders(USERS.scan(self._store))
        # A merge since `people` were read has taken ratings to an account that may have been read before.
        while (newer := self._changed_people()) != people:
            changed = {hashed: person for hashed, person in newer.items() if people.get(hashed) != person}
            people = newer
            self._settle()
            yield from self._people(changed)
            known = People(self._library)
            accounts = {change.into for hashed in changed for _, change in known.changes(hashed) if change.into}
            yield from self._holders(USERS.read(self._store, accounts))

    def _holders(self, users: Mapping[str, User]) -> Iterator[Fact | _Holder]:
        remaining = iter(users.items())
        while some := dict(islice(remaining, _AT_ONCE)):
            keys = [user.key for user in some.values()]
            ratings = defaultdict[int, dict[str, Rating]](dict)
            # A rating moves from pending to learned, so in this order it cannot slip between the two reads.
            pending = PENDING.scan(self._store, keys)
            learned = RATINGS.scan(self._store, keys)
            if any(image >= len(self._ids) for _, image in learned):
                yield from self._new_images()
            for (key, id_), rating in pending.items():
                ratings[key][id_] = rating
            for (key, image), rating in learned.items():
                ratings[key][self._ids[image]] = rating
            yield from (_Holder(hashed, user, ratings[user.key]) for hashed, user in some.items())

    def _user_facts(self, hashed: str, user: User, rows: Mapping[str, Rating]) -> Iterator[Fact]:
        for image, row in rows.items():
            for action in row.actions_on(self._library.settings.scale):
                yield _fact(hashed, user.id, image, action, row.imported)
        if user.id and user.named >= 0 and not (user.has_changes and People(self._library).is_merged(hashed)):
            yield events.UserNamed(user=user.id, time=user.named)

    def _selected(
        self, session: str, selection: Selection, user: str | None, placement: events.Placement | None
    ) -> Iterator[events.Selected]:
        image = None if selection.query_image is None else self._id(selection.query_image)
        query = events.Query(image=image, vector=selection.query_vector, text=selection.query_text)
        shown = list(map(self._id, selection.shown))
        set_b = list(map(self._id, selection.set_b))
        said = verdicts(selection.selected, selection.rejected, selection.withdrawn)
        marked = list(said)
        for start in range(0, len(marked) or 1, _PER_FACT):
            some = marked[start : start + _PER_FACT]
            yield events.Selected(
                session=session,
                query=query,
                page=events.Page(shown=shown, set_b=set_b, code=selection.shown_code),
                selected=[self._id(each) for each in some if said[each]],
                rejected=[self._id(each) for each in some if said[each] is False],
                withdrawn=[self._id(each) for each in some if said[each] is None],
                versions={self._id(each): selection.versions[each] for each in some if each in selection.versions},
                placement=placement,
                time=selection.time,
                author=selection.by or selection.author,
                user=user,
            )

    def _id(self, image: ImageName) -> str:
        return image if isinstance(image, str) else self._ids[image]


def _labelled(id_: str, labels: Labels) -> Iterator[events.ImageLabelled]:
    if labels.tags_time >= 0:
        yield events.ImageLabelled(id=id_, tags=list(labels.tags), **labels.tags_version.stamp.times())
    if labels.hidden_time >= 0:
        yield events.ImageLabelled(id=id_, hidden=labels.hidden, **labels.hidden_version.stamp.times())
    for tag, edit in labels.tag_edits.items():
        event = events.ImageLabelled(id=id_, **edit.version.stamp.times())
        yield event.replace(add_tags=(tag,)) if edit.value else event.replace(remove_tags=(tag,))
    written_together: dict[Version, dict[str, Value | None]] = defaultdict(dict)
    for name, edit in labels.field_edits.items():
        written_together[edit.version][name] = edit.value
    for version, fields in written_together.items():
        yield events.ImageLabelled(id=id_, fields=fields, **version.stamp.times())


def _fact(hashed: str, user: str | None, image: str, action: Action, imported: tuple[float, ...]) -> Fact:
    """A user's action, under their hash if their id is not known."""
    if user is None:
        return events.moved(hashed, image, action, imported)
    times = action.stamp.times()
    fact: events.Feedback
    if action.is_deletion:
        interaction = None if action.kind == "rating" else action.kind
        fact = events.RatingDeleted(user=user, image=image, interaction=interaction, **times)
    elif action.kind == "rating":
        fact = events.Rated(user=user, image=image, rating=action.stars, **times)
    else:
        fact = events.Interacted(user=user, image=image, interaction=action.kind, **times)
    return fact.replace(by=action.by, imported=imported) if action.by or imported else fact
