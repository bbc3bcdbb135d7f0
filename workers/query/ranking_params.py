"""What the ranking routes share: whose taste applies, and which images may be given."""

from typing import Annotated

from litestar.params import QueryParameter
from msgspec import Meta

from stream_app.core import conditions
from stream_app.core.errors import InvalidInputError
from stream_app.ingest.validation import Id, Input, Tags
from stream_app.queries.ranking import Viewer
from stream_app.queries.scores import Person
from stream_app.replica.filters import Filter
from stream_app.state.accounts import identity
from stream_app.state.library import Library

MOST_LIKED = 200
MOST_EXCLUDED = 10_000

Weight = Annotated[float, Meta(ge=0, le=1000, description="The weight of the viewer's taste; 0 turns it off")]

Liked = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image that a visitor likes")]
Tag = Annotated[list[str] | None, QueryParameter(description="Repeat it for each tag that a result must have")]
Exclude = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image to leave out")]
Folder = Annotated[str | None, QueryParameter(description="Only images whose ids lie below this folder")]
WHERE = 'A condition on fields, such as {"price": {"$lt": 20}, "$or": [{"licence": "free"}, {"tags": "sale"}]}'
Where = Annotated[conditions.Where, Meta(description=WHERE)]
WhereText = Annotated[str | None, QueryParameter(description=f"{WHERE}, as JSON")]


class TasteParams(Input, frozen=True, kw_only=True):
    """Whose taste applies: a `user`'s, that of a visitor who has `liked` some images, or else a stranger's."""

    user: Id | None = None
    liked: Annotated[list[Id], Meta(max_length=MOST_LIKED)] = []

    def person(self) -> Person:
        """The user's id, or else the ids of the liked images."""
        if self.user is not None and self.liked:
            raise InvalidInputError("liked: it stands in for a user; give one or the other")
        return tuple(map(str, self.liked)) if self.user is None else str(self.user)

    def viewer(self, library: Library, weight: float) -> Viewer:
        """The person for whom results are ranked, with the `weight` of their taste."""
        person = self.person()
        return Viewer(identity(library, person), weight) if isinstance(person, str) else Viewer("", weight, person)


class FilterParams(TasteParams, frozen=True, kw_only=True):
    """Whose taste applies, and which images may be results."""

    tags: Tags = []
    folder: Annotated[str, Meta(min_length=1)] | None = None
    exclude: Annotated[list[Id], Meta(max_length=MOST_EXCLUDED)] = []
    where: Where | None = None

    def filter(self, library: Library) -> Filter:
        """The conditions that a result must meet."""
        user_hash = "" if self.user is None else identity(library, str(self.user))
        wanted = Filter(self.tags, self.folder, list(map(str, self.exclude)), self.where, user_hash)
        wanted.condition()  # An empty library tests no image, and must refuse a bad `where` all the same.
        return wanted
