"""What the ranking routes share: whose taste applies, and which images may be given."""

from typing import Annotated

from litestar.params import QueryParameter
from msgspec import Meta

from stream_app.core.errors import InvalidInputError
from stream_app.ingest.validation import Id, Input, Tags
from stream_app.queries.ranking import Viewer
from stream_app.queries.scores import Person
from stream_app.queries.view import Filter
from stream_app.state.accounts import identity
from stream_app.state.library import Library

MOST_LIKED, MOST_EXCLUDED = 200, 10_000

Weight = Annotated[float, Meta(ge=0, le=1000, description="The weight of the viewer's taste; 0 turns it off")]

Liked = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image that a visitor likes")]
Tag = Annotated[list[str] | None, QueryParameter(description="Repeat it for each tag that a result must have")]
Exclude = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image to leave out")]
Folder = Annotated[str | None, QueryParameter(description="Only images whose ids lie below this folder")]


class ForSomeone(Input, frozen=True, kw_only=True):
    """Name a `user`, or what a visitor has `liked`, or neither for everyone's taste."""

    user: Id | None = None
    liked: Annotated[list[Id], Meta(max_length=MOST_LIKED)] = []

    def person(self) -> Person:
        if self.user is not None and self.liked:
            raise InvalidInputError("liked: it stands in for a user; give one or the other")
        return tuple(map(str, self.liked)) if self.user is None else str(self.user)

    def viewer(self, library: Library, weight: float) -> Viewer:
        person = self.person()
        return Viewer(identity(library, person), weight) if isinstance(person, str) else Viewer("", weight, person)


class Filtered(ForSomeone, frozen=True, kw_only=True):
    tags: Tags = []
    folder: Annotated[str, Meta(min_length=1)] | None = None
    exclude: Annotated[list[Id], Meta(max_length=MOST_EXCLUDED)] = []

    def filter(self) -> Filter:
        return Filter(self.tags, self.folder, list(map(str, self.exclude)))
