"""What the ranking routes share: whose taste applies, and which images may be given."""

from typing import Annotated, Any

from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation
from msgspec import Meta

from stream_app.core import conditions
from stream_app.core.errors import InvalidInputError
from stream_app.library.library import Library
from stream_app.library.validation import FieldName, Id, Input, Tags
from stream_app.ranking.filters import Boost, Filter
from stream_app.users.people import identity
from workers.query.requests import Name

MOST_LIKED = 200
MOST_EXCLUDED = 10_000
MOST_CAPS = 4
MOST_BOOSTS = 4  # Each sum of their weights costs a search of its own.

Weight = Annotated[float, Meta(ge=0, le=1000, description="The weight of the viewer's taste; 0 turns it off")]

Liked = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image that a visitor likes")]
Tag = Annotated[list[str] | None, QueryParameter(description="Repeat it for each tag that a result must have")]
Exclude = Annotated[list[str] | None, QueryParameter(description="Repeat it for each image to leave out")]
Folder = Annotated[str | None, QueryParameter(description="Only images whose ids lie below this folder")]
WHERE = 'A condition on fields, such as {"price": {"$lt": 20}, "$or": [{"licence": "free"}, {"tags": "sale"}]}'
Where = Annotated[conditions.Where, Meta(description=WHERE)]
WhereText = Annotated[str | None, QueryParameter(description=f"{WHERE}, as JSON")]
CAP = 'The most images on a page for each value of a field, such as {"photographer": 2}'
Caps = Annotated[dict[FieldName, Annotated[int, Meta(ge=1, le=1000)]], Meta(max_length=MOST_CAPS, description=CAP)]
CapText = Annotated[str | None, QueryParameter(description=f"{CAP}, as JSON")]
BOOST = 'Conditions whose images move up by so many stars, such as [{"where": {"licence": "free"}, "weight": 0.5}]'
BoostText = Annotated[str | None, QueryParameter(description=f"{BOOST}, as JSON")]
INCLUDE = "Fields that each result is to bring along"
Include = Annotated[list[FieldName], Meta(max_length=100, description=INCLUDE)]
IncludeText = Annotated[list[str] | None, QueryParameter(description=f"{INCLUDE}; repeat it for each")]


def url_filter(
    worker: NamedDependency[SkipValidation[Any]],  # Litestar would resolve two unrelated ones in tasks, which is slow.
    user: Name | None = None,
    tag: Tag = None,
    folder: Folder = None,
    exclude: Exclude = None,
    where: WhereText = None,
    include: IncludeText = None,
) -> dict[str, Any]:
    """The URL parameters that every GET of a ranking takes, by their names in a body."""
    return {"user": user, "tags": tag, "folder": folder, "exclude": exclude, "where": where, "include": include}


UrlFilter = NamedDependency[SkipValidation[dict[str, Any]]]


class NewBoost(Input, frozen=True):
    """A lift for the images that meet a condition. A `weight` of 1 counts as one more star out of five does."""

    where: Where
    weight: Annotated[float, Meta(ge=-100, le=100)]


Boosts = Annotated[list[NewBoost], Meta(max_length=MOST_BOOSTS, description=BOOST)]


class TasteParams(Input, frozen=True, kw_only=True):
    """Whose taste applies: a `user`'s, that of a visitor who has `liked` some images, or else a stranger's."""

    user: Id | None = None
    liked: Annotated[list[Id], Meta(max_length=MOST_LIKED)] = []


class FilterParams(TasteParams, frozen=True, kw_only=True):
    """Whose taste applies, and which images may be results."""

    tags: Tags = []
    folder: Annotated[str, Meta(min_length=1)] | None = None
    exclude: Annotated[list[Id], Meta(max_length=MOST_EXCLUDED)] = []
    where: Where | None = None

    def filter(self, library: Library) -> Filter:
        """The conditions that a result must meet."""
        user_hash = "" if self.user is None else identity(library, str(self.user))
        return Filter(self.tags, self.folder, list(map(str, self.exclude)), self.where, user_hash)


class ResultParams(FilterParams, frozen=True, kw_only=True):
    """Whose taste applies, which images may be results, and which of their fields to give."""

    include: Include = []


class CappedParams(ResultParams, frozen=True, kw_only=True):
    """Whose taste applies, which images may be results, and the caps on a page."""

    cap: Caps = {}

    def filter(self, library: Library) -> Filter:
        if refused := self.cap.keys() & {"rating", "flaws"}:
            raise InvalidInputError(f"cap.{min(refused)}: it cannot be capped; narrow it with `where`")
        return super().filter(library).replace(caps=self.cap)


class RankingParams(CappedParams, frozen=True, kw_only=True):
    """Whose taste applies, which images may be results, and the caps and boosts."""

    boost: Boosts = []

    def filter(self, library: Library) -> Filter:
        for number, each in enumerate(self.boost):
            try:
                conditions.parse(each.where)
            except InvalidInputError as error:
                raise InvalidInputError(f"boost[{number}].{error}") from None
        return super().filter(library).replace(boosts=[Boost(each.where, each.weight) for each in self.boost])
