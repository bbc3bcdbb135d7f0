"""The events of the rating partitions."""

from stream_app.core.actions import Action, Kind
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.core.scale import Scale
from stream_app.core.versions import Stamp, Write


class OfAnImage(Write, frozen=True, kw_only=True):
    """Something that a user has done with an image.

    `imported` is what the last table without times gave. A row of such a table names its own rating there, or a number
    that stands for its kind of interaction. `by` is the hash of the merged id that it was done under.
    """

    image: str
    imported: tuple[float, ...] = ()
    by: str = ""

    @property
    def is_table_row(self) -> bool:
        """Whether it comes straight from a table without times, and not from stored state."""
        return bool(self.imported) and self.arrived is not None

    @property
    def is_untimed(self) -> bool:
        return self.is_table_row or self.time == self.arrived


class Rated(OfAnImage, frozen=True, kw_only=True, tag="rating"):
    """A user's rating of an image."""

    user: str
    rating: float


class Interacted(OfAnImage, frozen=True, kw_only=True, tag="interaction"):
    """A user's interaction with an image."""

    user: str
    interaction: Interaction


class RatingDeleted(OfAnImage, frozen=True, kw_only=True, tag="rating_deleted"):
    """The deletion of one kind of `interaction` or, without one, of all that a user has done with an image."""

    user: str
    interaction: Interaction | None = None


class Moved(OfAnImage, frozen=True, kw_only=True, tag="action"):
    """An action on its way to the account whose hash is `to`."""

    to: str
    kind: Kind
    stars: float = 0
    is_deletion: bool = False


class UserNamed(Write, frozen=True, kw_only=True, tag="user_named"):
    """The id of an account that a user merges into, for its own partition: it may have no rating yet."""

    user: str


class UserExpired(Record, frozen=True, kw_only=True, tag="user_expired"):
    """The erasure of an idle user. It does nothing if they have been active since `active`."""

    user: str
    active: int


class UserReviewed(Record, frozen=True, kw_only=True, tag="user_reviewed", omit_defaults=True):
    """The news that a merge or an erasure may have changed whose the rows of the user with the hash `to` are.

    `erased_now` is the time of an erasure that has just been done. It follows even rows whose times lie in the future.
    """

    to: str
    erased_now: int | None = None


Feedback = Rated | Interacted | RatingDeleted  # what a user's own token may send
RatingEvent = Feedback | Moved | UserNamed | UserExpired | UserReviewed


def action_of(event: Feedback | Moved, stamp: Stamp, scale: Scale) -> Action:
    """The action that an event is, at its place in the order. With likes, the ratings 1 and 0 are interactions."""
    time, lead = stamp.time, stamp.stated - stamp.time
    if isinstance(event, Interacted):
        return Action(time, lead, False, event.interaction)
    if isinstance(event, RatingDeleted):
        return Action(time, lead, True, event.interaction or "rating")
    kind: Kind = "rating" if isinstance(event, Rated) else event.kind
    stars = event.rating if isinstance(event, Rated) else event.stars
    is_deletion = isinstance(event, Moved) and event.is_deletion
    if scale.likes and kind == "rating" and not is_deletion:
        return Action(time, lead, False, "like" if stars else "shown")
    return Action(time, lead, is_deletion, kind, stars)


def moved(to: str, image: str, action: Action, imported: tuple[float, ...]) -> Moved:
    """The event that copies a stored action to an account."""
    event = Moved(to=to, image=image, kind=action.kind, stars=action.stars, **action.stamp.times())
    return event.replace(is_deletion=action.is_deletion, by=action.by, imported=imported)
