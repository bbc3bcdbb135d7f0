"""A library's facts as events, from which another library can be rebuilt in any setting."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from stream_app.core import events
from stream_app.core.fields import Value
from stream_app.core.folders import FolderRestored
from stream_app.core.interactions import implied_rating
from stream_app.core.marks import verdicts
from stream_app.core.versions import Version
from stream_app.models.retrieval.feedback import founded_by
from stream_app.state.library import Library
from stream_app.state.tables.codes import CODES, EDITS, EXCLUSIONS, HEIRS, SELECTIONS, Selection, follow_heirs
from stream_app.state.tables.dead_letters import DEAD_LETTERS
from stream_app.state.tables.images import (
    ALIASES,
    EARLY_DELETIONS,
    EARLY_LABELS,
    IMAGES,
    IMPORTS,
    SOURCES,
    STARS,
    SUMMARY,
    ImageName,
    Labels,
    Summary,
    vectors_in,
)
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.ratings import PENDING, RATINGS
from stream_app.state.tables.users import FORMER_SECRETS, FORMER_USERS, USERS, User
from stream_app.transfer.folders import folder_facts

Fact = (
    events.ImageAdded
    | events.ImageLabelled
    | events.StarsRead
    | events.Rated
    | events.Interacted
    | events.RatingDeleted
    | events.ErasureRestored
    | events.UserNamed
    | events.FormerUser
    | events.FormerSecret
    | events.Selected
    | events.ImageExcluded
    | events.CodeEdit
    | events.ImageDeleted
    | events.DeadLetter
    | events.FileImported
    | FolderRestored
)

_AT_ONCE = 256
# So that no fact outgrows a request or a message, however long a session or an erasure's record has become.
_MARKS_PER_FACT = 500
_TIMES_PER_FACT = 50_000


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
        early_labels = EARLY_LABELS.scan(store)
        early_deletions = EARLY_DELETIONS.scan(store)
        selections = SELECTIONS.scan(store)
        exclusions = EXCLUSIONS.scan(store)
        yield from folder_facts(store)
        yield from EDITS.scan(store).values()
        for id_, labels in early_labels.items():
            yield from (event.replace(early=True) for event in _labelled(id_, labels))
        yield from (events.ImageDeleted(id=id_, early=True, **each.times()) for id_, each in early_deletions.items())
        yield from self._new_images()
        authors = {selection.author for selection in selections.values() if selection.author}
        if authors:
            secrets = {self._library.settings.secret, *FORMER_SECRETS.scan(store).values()}
            yield from (events.FormerSecret(secret=secret) for secret in sorted(secrets))
        ids = {hashed: user.id for hashed, user in USERS.read(store, authors).items()}
        for session, selection in sorted(selections.items(), key=lambda each: each[1].time):
            yield from self._selected(session, selection, ids.get(selection.author or ""))
        for code, images in exclusions.items():
            yield from (events.ImageExcluded(code=code, image=self._id(image)) for image in images)
        yield from self._users()
        yield from DEAD_LETTERS.scan(store).values()
        yield from (events.FileImported(digest=d, time=time) for d, time in IMPORTS.scan(store).items())
        yield from self._deletions

    def ratings(self) -> Iterator[Fact]:
        """The ratings alone, with those that interactions imply."""
        self._ids = [image.id for _, image in sorted(IMAGES.scan(self._store).items())]
        for fact in self._users():
            if isinstance(fact, events.Rated):
                yield fact
            elif isinstance(fact, events.Interacted):
                rating = implied_rating(fact.interaction, self._library.settings.scale)
                if rating is not None:
                    yield events.Rated(user=fact.user, image=fact.image, rating=rating, time=fact.time)

    def _new_images(self) -> Iterator[Fact]:
        count = (SUMMARY.get(self._store, ONLY) or Summary()).keys
        store = self._store
        aliases = defaultdict(list)
        for id_, key in ALIASES.scan(store).items():
            aliases[key].append(id_)
        for start in range(len(self._ids), count, _AT_ONCE):
            keys = range(start, min(start + _AT_ONCE, count))
            images = IMAGES.read(store, keys)
            vectors = vectors_in(self._library.settings.encoder).read(store, keys)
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
                    **image.version.times(),
                )
                if key in stars:
                    yield stars[key].replace(id=image.id)
                if image.deleted:
                    self._deletions.append(events.ImageDeleted(id=image.id, time=image.time))

    def _users(self) -> Iterator[Fact]:
        users = USERS.scan(self._store)
        yield from self._ratings(users, users)
        for former in FORMER_USERS.scan(self._store).values():
            yield from _with_account(former, users)
        # A user who has merged in the meantime has taken their ratings to an account that may have been read before.
        while True:
            before = users
            users = USERS.scan(self._store)
            merged = [user for hashed, user in users.items() if user.into and before.get(hashed, user).into is None]
            if not merged:
                return
            self._settle()
            users = USERS.scan(self._store)
            accounts = {_last_account(user.into or "", users) for user in merged}
            yield from self._ratings({hashed: users[hashed] for hashed in accounts & users.keys()}, users)

    def _ratings(self, wanted: Mapping[str, User], users: Mapping[str, User]) -> Iterator[Fact]:
        remaining = iter(wanted.items())
        while some := dict(islice(remaining, _AT_ONCE)):
            keys = [user.key for user in some.values()]
            ratings = defaultdict[int, dict[str, events.Rating]](dict)
            # A rating moves from pending to learned, so in this order it cannot slip between the two reads.
            pending = PENDING.scan(self._store, keys)
            learned = RATINGS.scan(self._store, keys)
            if any(image >= len(self._ids) for _, image in learned):
                yield from self._new_images()
            for (key, id_), rating in pending.items():
                ratings[key][id_] = rating
            for (key, image), rating in learned.items():
                ratings[key][self._ids[image]] = rating
            for hashed, user in some.items():
                if user.id is not None:
                    yield from _user_facts(user.id, user, ratings[user.key])
                else:
                    yield from _with_account(self._former(hashed, user, ratings[user.key]), users)

    def _former(self, hashed: str, user: User, ratings: dict[str, events.Rating]) -> events.FormerUser:
        return events.FormerUser(
            hash=hashed,
            secret=self._library.settings.secret,
            erasure=user.erasure,
            had_imports=user.had_imports,
            merge=user.merge,
            into=user.into,
            ratings=ratings,
        )

    def _selected(self, session: str, selection: Selection, user: str | None) -> Iterator[events.Selected]:
        image = None if selection.query_image is None else self._id(selection.query_image)
        query = events.Query(image=image, vector=selection.query_vector, text=selection.query_text)
        shown = list(map(self._id, selection.shown))
        set_b = list(map(self._id, selection.set_b))
        names, heirs = self._codes
        code = follow_heirs(heirs.get, founded_by(session))
        said = verdicts(selection.selected, selection.rejected, selection.withdrawn)
        marked = list(said)
        for start in range(0, len(marked) or 1, _MARKS_PER_FACT):
            some = marked[start : start + _MARKS_PER_FACT]
            yield events.Selected(
                session=session,
                query=query,
                page=events.Page(shown=shown, set_b=set_b, code=selection.shown_code),
                selected=[self._id(each) for each in some if said[each]],
                rejected=[self._id(each) for each in some if said[each] is False],
                withdrawn=[self._id(each) for each in some if said[each] is None],
                versions={self._id(each): selection.versions[each] for each in some if each in selection.versions},
                placement=events.Placement(code, names.get(code, "")),
                time=selection.time,
                author=selection.author,
                user=user,
            )

    @cached_property
    def _codes(self) -> tuple[dict[int, str], dict[int, int]]:
        """The codes' names, and the heirs of those that are gone."""
        return CODES.scan(self._store), HEIRS.scan(self._store)

    def _id(self, image: ImageName) -> str:
        return image if isinstance(image, str) else self._ids[image]


def _labelled(id_: str, labels: Labels) -> Iterator[events.ImageLabelled]:
    if labels.tags_time >= 0:
        yield events.ImageLabelled(id=id_, tags=list(labels.tags), **labels.tags_version.times())
    if labels.hidden_time >= 0:
        yield events.ImageLabelled(id=id_, hidden=labels.hidden, **labels.hidden_version.times())
    for tag, edit in labels.tag_edits.items():
        event = events.ImageLabelled(id=id_, **edit.version.times())
        yield event.replace(add_tags=(tag,)) if edit.value else event.replace(remove_tags=(tag,))
    written_together: dict[Version, dict[str, Value | None]] = defaultdict(dict)
    for name, edit in labels.field_edits.items():
        written_together[edit.version][name] = edit.value
    for version, fields in written_together.items():
        yield events.ImageLabelled(id=id_, fields=fields, **version.times())


def _user_facts(id_: str, user: User, ratings: Mapping[str, events.Rating]) -> Iterator[Fact]:
    """The facts about one user who has an id.

    An earlier erasure comes last, so that it shuts out none of these ratings whatever their times.
    """
    for image, rating in ratings.items():
        times = rating.version.times()
        if not rating.stands:
            yield events.RatingDeleted(user=id_, image=image, imported=rating.imported, **times)
            continue
        if rating.deleted >= 0:
            yield events.RatingDeleted(user=id_, image=image, time=rating.deleted)
        if rating.interaction:
            interaction = rating.interaction
            yield events.Interacted(user=id_, image=image, interaction=interaction, imported=rating.imported, **times)
        elif rating.value is not None:
            yield events.Rated(user=id_, image=image, rating=rating.value, imported=rating.imported, **times)
    if not any(rating.stands for rating in ratings.values()):
        yield events.UserNamed(user=id_, time=max(user.active, (user.erased or 0) + 1))
    if erasure := user.erasure:
        for start in range(0, len(erasure.known), _TIMES_PER_FACT):
            known = erasure.known[start : start + _TIMES_PER_FACT]
            yield events.ErasureRestored(user=id_, time=erasure.time, replaced=known, had_imports=user.had_imports)


def _last_account(hashed: str, users: Mapping[str, User]) -> str:
    seen = {hashed}
    while (user := users.get(hashed)) and user.into and user.into not in seen:
        hashed = user.into
        seen.add(hashed)
    return hashed


def _with_account(former: events.FormerUser, users: Mapping[str, User]) -> Iterator[Fact]:
    """The facts about a former user.

    Another library hashes ids with another secret, so an account is named by its id where it still has one.
    """
    if former.into is None:
        yield former
        return
    hashed = _last_account(former.into, users)
    if (account := users.get(hashed)) and account.id:
        yield events.UserNamed(user=account.id, time=max(account.active, (account.erased or 0) + 1))
        yield former.replace(into=None, account=account.id)
    else:
        yield former.replace(into=hashed)
