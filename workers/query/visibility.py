"""What a token may name. The operator may name anything.

To a token, an image that is hidden or outside its filter is not in the library, and is refused as an unknown one is.
An image has only the built-in fields and those that it was granted.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from litestar.exceptions import PermissionDeniedException

from stream_app.catalog.replica import Replica
from stream_app.core import conditions
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import Feedback, RatingDeleted
from stream_app.core.spelling import composed
from stream_app.library.validation import Id
from stream_app.models.retrieval.feedback import person_key
from stream_app.ranking.fields import with_fields
from stream_app.ranking.filters import BUILT_IN, Asker, Filter, check_names
from stream_app.ranking.listings import ImagePage
from stream_app.ranking.view import View
from stream_app.search.reranking import Viewer
from stream_app.taste.scores import Person
from stream_app.users.people import People, identity
from stream_app.users.tables import PENDING, USERS
from workers.query.ranking_params import FilterParams, ResultParams, TasteParams
from workers.query.tokens import Grant

MOST_EVENTS = 1000  # in one call by a token


class HasResults(Protocol):
    """The answer of any ranking."""

    @property
    def results(self) -> Sequence[Any]: ...
    def replace(self, **changes: Any) -> Self: ...


AnyPage = TypeVar("AnyPage", bound=HasResults)


class Visibility:
    """The checks of which images and fields one caller may name.

    `grant` is the token's, or `None` for the operator, to whom all fields are `readable`. Its methods read the store.
    """

    def __init__(self, replica: Replica, grant: Grant | None) -> None:
        self._replica = replica
        self._grant = grant
        self.readable = frozenset(map(composed, grant.fields)) | BUILT_IN if grant else None

    @cached_property
    def asker(self) -> Asker | None:
        if not (self._grant and self.readable):
            return None
        library = self._replica.library
        people = People(library)
        person = person_key(people.author(people.hashes_of(self._grant.user)), session="")
        return Asker(identity(library, self._grant.user), person, self.readable, self._grant.where)

    @cached_property
    def view(self) -> View:
        """All the images that the caller may be shown."""
        return View(self._replica, Filter(asker=self.asker))

    def filter(self, asked: FilterParams) -> Filter:
        """A request's filter, unless its conditions, caps or boosts name a field that the caller may not read."""
        wanted = asked.filter(self._replica.library).replace(asker=self.asker)
        self._check_fields(wanted.tested, "where")  # It also refuses a bad `where`, even in an empty library.
        self._check_fields(map(composed, wanted.caps), "cap")
        for number, boost in enumerate(wanted.boosts):
            self.check_where(boost.where, f"boost[{number}].where")
        if isinstance(asked, ResultParams):
            self.check_names(asked.include, "include")
        return wanted

    def check_names(self, names: Collection[str], place: str) -> None:
        """Refuses fields to count, sort by or include that are misspelt, or are not in an image's row."""
        self._check_fields(map(composed, names), place)
        if refused := {*names} & {"rating", "flaws"}:
            raise InvalidInputError(f"{place}.{min(refused)}: only `where` takes this field; leave it out")
        check_names(self._replica, place, names, self.readable)

    def including(self, page: AnyPage, names: Sequence[str]) -> AnyPage:
        """A page whose results bring along those of the named fields that the caller may read."""
        readable = [name for name in names if self.readable is None or composed(name) in self.readable]
        return page.replace(results=with_fields(self._replica, page.results, readable)) if names else page

    def check_where(self, where: conditions.Where | None, place: str = "where") -> None:
        """Refuses a condition on a field that the caller may not read."""
        if where and self.readable is not None:
            self._check_fields((test.field for test in conditions.field_tests(conditions.parse(where))), place)

    def with_readable_fields(self, page: ImagePage) -> ImagePage:
        """A page of images without the fields that the caller may not read."""
        if self.readable is None:
            return page
        images = [
            image.replace(fields={name: each for name, each in image.fields.items() if composed(name) in self.readable})
            for image in page.images
        ]
        return page.replace(images=images)

    def withheld(self, ids: Iterable[Id | None]) -> set[str]:
        """Those of the ids that a token may not know of, whether or not the library has them."""
        if self._grant is None:
            return set()
        named = [*{str(id_) for id_ in ids if id_ is not None}]
        keys = np.array([self._replica.catalog.keys.get(id_, -1) for id_ in named], np.int64)
        return set(compress(named, ~self.view.live(keys))) if len(self._replica.catalog) else set(named)

    def check(self, ids: Iterable[Id | None]) -> None:
        """Refuses an id that the caller may not know of, as if it were not in the library."""
        withheld = self.withheld(ids)
        if withheld:
            raise NotFoundError(f"image: {min(withheld)!r} is not in the library; GET /v1/images lists it")

    def person(self, asked: TasteParams) -> Person:
        """The user's id, or else the ids of the liked images. A hidden one counts no more than an unknown one."""
        if asked.user is None:
            withheld = self.withheld(asked.liked)
            return tuple(id_ for id_ in map(str, asked.liked) if id_ not in withheld)
        if asked.liked:
            raise InvalidInputError("liked: it stands in for a user; give one or the other")
        return str(asked.user)

    def viewer(self, asked: TasteParams, weight: float) -> Viewer:
        """The person for whom results are ranked, with the `weight` of their taste."""
        person = self.person(asked)
        if isinstance(person, str):
            return Viewer(identity(self._replica.library, person), weight)
        return Viewer("", weight, person)

    def accepted(self, events: Sequence[Feedback]) -> Sequence[Feedback]:
        """The events to publish. A token may name only images that it can see, unless it takes something back."""
        if self._grant is None:
            return events
        if len(events) > MOST_EVENTS:
            raise InvalidInputError(f"body: a token may send {MOST_EVENTS:,} events in one call; send smaller batches")
        self.check(event.image for event in events if not isinstance(event, RatingDeleted))
        library = self._replica.library
        user = USERS.get(library.store, library.user_hash(self._grant.user))
        # A deletion for an unknown image would be stored until the image comes, so it needs something to delete.
        unknown = {composed(event.image) for event in events if event.image not in self._replica.catalog.keys}
        unknown -= {id_ for _, id_ in PENDING.read(library.store, [(user.key, id_) for id_ in unknown] if user else [])}
        return [event for event in events if composed(event.image) not in unknown]

    def _check_fields(self, names: Iterable[str], place: str) -> None:
        """The library is not consulted, so that a refusal does not tell whether any image has the field."""
        if self.readable is not None and (refused := set(names) - self.readable):
            raise PermissionDeniedException(
                f"{place}.{min(refused)[:100]}: this token may not use a field of that name; "
                "ask for one that has it among its `fields`"
            )
