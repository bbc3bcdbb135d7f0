"""Everything that can happen to a library. Every change is one of these events, in the log.

Times are in microseconds since 1970. `versions` tells how they put two writes in order.
"""

from stream_app.core.events.images import (
    ImageAdded,
    ImageDeleted,
    ImageEvent,
    ImageLabelled,
    Labelling,
    PhotoEvent,
    PhotoFound,
    PhotoLost,
    PhotoMeasured,
    Source,
    StarsRead,
    UploadRemoved,
    pack_vector,
    unpack_vector,
)
from stream_app.core.events.library import (
    DeadLetter,
    DeadLetterDropped,
    DeadLetterEvent,
    FileImported,
    HoldoutSet,
    TokensInUse,
)
from stream_app.core.events.people import (
    Culled,
    CullEvent,
    FormerSecret,
    FrameDecided,
    PersonEvent,
    PersonKnown,
    UserErased,
    UserMerged,
)
from stream_app.core.events.ratings import (
    Feedback,
    Interacted,
    Moved,
    OfAnImage,
    Rated,
    RatingDeleted,
    RatingEvent,
    UserExpired,
    UserNamed,
    UserReviewed,
    action_of,
    moved,
)
from stream_app.core.events.searches import (
    CodeDeleted,
    CodeEdit,
    CodeNamed,
    CodesMerged,
    ImageExcluded,
    Page,
    Placement,
    Query,
    SearchesExpired,
    SearchEvent,
    Selected,
)
from stream_app.core.photos import FolderEvent

__all__ = [
    "CodeDeleted",
    "CodeEdit",
    "CodeNamed",
    "CodesMerged",
    "CullEvent",
    "Culled",
    "DeadLetter",
    "DeadLetterDropped",
    "DeadLetterEvent",
    "Event",
    "Feedback",
    "FileImported",
    "FormerSecret",
    "FrameDecided",
    "ImageAdded",
    "ImageDeleted",
    "ImageEvent",
    "ImageExcluded",
    "ImageLabelled",
    "Interacted",
    "Labelling",
    "LibraryEvent",
    "Moved",
    "OfAnImage",
    "Page",
    "PersonEvent",
    "PersonKnown",
    "PhotoEvent",
    "PhotoFound",
    "PhotoLost",
    "PhotoMeasured",
    "Placement",
    "Query",
    "Rated",
    "RatingDeleted",
    "RatingEvent",
    "SearchEvent",
    "SearchesExpired",
    "Selected",
    "Source",
    "StarsRead",
    "TokensInUse",
    "UploadRemoved",
    "UserErased",
    "UserExpired",
    "UserMerged",
    "UserNamed",
    "UserReviewed",
    "action_of",
    "moved",
    "pack_vector",
    "teaches_codes",
    "unpack_vector",
]

LibraryEvent = (
    ImageEvent
    | FolderEvent
    | FileImported
    | PersonEvent
    | SearchEvent
    | DeadLetterEvent
    | HoldoutSet
    | TokensInUse
    | CullEvent
)
Event = RatingEvent | LibraryEvent


def teaches_codes(event: Event) -> bool:
    """Whether an event changes the label codes. A message holds only events that do, or none."""
    return isinstance(event, SearchEvent)
