"""All that a library holds on one person, for them to have."""

from datetime import datetime

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import ImageName
from stream_app.core import clock
from stream_app.core.actions import Kind, undeleted
from stream_app.core.events import CullEvent
from stream_app.core.records import Record
from stream_app.core.spelling import spellings
from stream_app.learners import dead_letters
from stream_app.library.letter_index import author_in, names
from stream_app.library.tables import DEAD_LETTERS
from stream_app.models.retrieval.feedback import person_key
from stream_app.photos.stored_culls import culls_of
from stream_app.search.tables import AUTHORED, SELECTIONS
from stream_app.taste import audiences
from stream_app.users import user_listings
from stream_app.users.people import People


class PastAction(Record, frozen=True):
    """Something that was done with an image, whether or not it stands. Deleting a `rating` takes back every type."""

    image: str
    type: Kind
    rating: float | None
    is_deletion: bool
    time: datetime


class Search(Record, frozen=True):
    """A search in which something was picked or turned down. It was by `text`, by `image`, or else by a vector."""

    session: str
    time: datetime
    text: str | None
    image: str | None
    shown: list[str]
    selected: list[str]
    rejected: list[str]
    withdrawn: list[str]


class PersonalData(Record, frozen=True, kw_only=True):
    """A person's data, with what the ids that have merged into theirs have brought.

    `interactions` has each type that has not been taken back, and `history` also what has been replaced or deleted.
    `topics` is the mix of tastes that has been learned from their ratings.
    """

    user: str
    ratings: list[user_listings.ListedRating]
    interactions: list[user_listings.ListedInteraction]
    history: list[PastAction]
    searches: list[Search]
    culls: list[CullEvent]
    dead_letters: list[dead_letters.ListedDeadLetter]
    topics: list[float]


def personal_data(replica: Replica, user: str) -> PersonalData:
    library = replica.library
    scale = library.settings.scale
    people = People(library)
    hashes = people.hashes_of(user)
    authors = {account for hashed in hashes if (account := people.account(hashed))}
    ratings, interactions, history = [], [], []
    for image, row in user_listings.rows_of(replica, user):
        actions = row.actions_on(scale)
        if row.value is not None:
            ratings.append(user_listings.ListedRating(image, row.value, clock.to_datetime(row.time)))
        for kind, time in {each.kind: min(each.stamp) for each in undeleted(actions, people.holders)}.items():
            if kind != "rating":
                interactions.append(user_listings.ListedInteraction(image, kind, clock.to_datetime(time)))
        for each in actions:
            stars = each.stars if each.kind == "rating" and not each.is_deletion else None
            history.append(PastAction(image, each.kind, stars, each.is_deletion, clock.to_datetime(min(each.stamp))))
    letters = [
        dead_letters.listed_letter(letter)
        for letter in DEAD_LETTERS.scan(library.store).values()
        if any(names(letter.content, each) for each in spellings(user))
        or ((author := author_in(letter.content)) and people.account(author) in authors)
    ]
    return PersonalData(
        user=user,
        ratings=ratings,
        interactions=interactions,
        history=history,
        searches=_searches(replica, authors),
        culls=culls_of(library, user),
        dead_letters=letters,
        topics=audiences.user_summary(replica, user).topics if ratings else [],
    )


def _searches(replica: Replica, authors: set[str]) -> list[Search]:
    store = replica.library.store
    sessions = AUTHORED.scan(store, [person_key(author, session="") for author in authors])
    selections = SELECTIONS.read(store, (session for _, session in sessions))
    replica.refresh()  # The selections may be of images that have just arrived.

    def id_of(image: ImageName) -> str:
        name = replica.catalog.keys.get(image, image) if isinstance(image, str) else image  # It may have arrived since.
        return name if isinstance(name, str) else replica.catalog.ids[name]

    return [
        Search(
            session,
            clock.to_datetime(each.time),
            each.query_text,
            None if each.query_image is None else id_of(each.query_image),
            *(list(map(id_of, images)) for images in (each.shown, each.selected, each.rejected, each.withdrawn)),
        )
        for session, each in sorted(selections.items(), key=lambda row: row[1].time)
    ]
