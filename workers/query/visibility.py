"""What a token may name. The operator may name anything.

To a token, a hidden image is not in the library, and an image has only the built-in fields and those it was granted.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from litestar.exceptions import PermissionDeniedException

from stream_app.catalog.replica import Replica
from stream_app.core import conditions
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import Feedback, RatingDeleted
from stream_app.core.spelling import composed
from stream_app.library.validation import Id
from stream_app.ranking.filters import BUILT_IN, Filter
from stream_app.ranking.listings import ImagePage
from stream_app.search.reranking import Viewer
from stream_app.taste.scores import Person
from stream_app.users.people import identity
from stream_app.users.tables import PENDING, USERS
from workers.query.ranking_params import FilterParams, TasteParams
from workers.query.tokens import Grant

MOST_PENDING = 1000  # ratings, interactions and deletions that a token may leave for images that have not arrived


class Visibility:
    """The checks of which images and fields one caller may name.

    `grant` is the token's, or `None` for the operator, to whom all fields are `readable`. Its methods read the store.
    """

    def __init__(self, replica: Replica, grant: Grant | None) -> None:
        self._replica = replica
        self._principal = grant.user if grant else None
        self.readable = frozenset(map(composed, grant.fields)) | BUILT_IN if grant else None

    def filter(self, asked: FilterParams) -> Filter:
        """A request's filter, unless its conditions, caps or boosts name a field that the caller may not read."""
        wanted = asked.filter(self._replica.library).replace(readable=self.readable)
        self._check_fields(wanted.tested, "where")  # It also refuses a bad `where`, even in an empty library.
        self._check_fields(map(composed, wanted.caps), "cap")
        for number, boost in enumerate(wanted.boosts):
            self.check_where(boost.where, f"boost[{number}].where")
        return wanted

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
        """Those of the ids that the caller may not know of."""
        if self._principal is None:
            return set()
        catalog = self._replica.catalog
        found = {str(id_): catalog.keys.get(str(id_)) for id_ in ids if id_ is not None}
        keys = {id_: key for id_, key in found.items() if key is not None}
        hidden = catalog.hidden(np.array([*keys.values()], np.int64))
        return {id_ for id_, is_hidden in zip(keys, hidden.tolist(), strict=True) if is_hidden}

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

    def check_feedback(self, events: Sequence[Feedback]) -> None:
        """Refuses a token's ratings and interactions for hidden images, or for too many unknown ones. A hidden image's
        rating may be deleted.
        """
        if self._principal is None:
            return
        self.check(event.image for event in events if not isinstance(event, RatingDeleted))
        unknown = {event.image for event in events if event.image not in self._replica.catalog.keys}
        if unknown:
            library = self._replica.library
            user = USERS.get(library.store, library.user_hash(self._principal))
            pending = {id_ for _, id_ in PENDING.scan(library.store, [user.key] if user else [])}
            if len(pending | unknown) > max(MOST_PENDING, len(pending)):
                raise InvalidInputError(
                    f"image: {min(unknown)!r} is not in the library, and a token may rate {MOST_PENDING:,} such "
                    "images at most; add the images first"
                )

    def _check_fields(self, names: Iterable[str], place: str) -> None:
        """The library is not consulted, so that a refusal does not tell whether any image has the field."""
        if self.readable is not None and (refused := set(names) - self.readable):
            raise PermissionDeniedException(
                f"{place}.{min(refused)[:100]}: this token may not use a field of that name; "
                "ask for one that has it among its `fields`"
            )
