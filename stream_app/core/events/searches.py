"""The events that change the label codes: selections in search sessions, and an operator's edits."""

from stream_app.core.marks import verdicts
from stream_app.core.records import Record
from stream_app.core.versions import Version, Write


class Query(Record, frozen=True, kw_only=True):
    """What a session looks for: a library image, or else a vector, with the text that it came from."""

    image: str | None = None
    vector: bytes | None = None
    text: str | None = None


class Page(Record, frozen=True, kw_only=True):
    """The preliminary results in the order shown. Those in `set_b` came from `code`; the rest are set A."""

    shown: list[str]
    set_b: list[str] = []
    code: int | None = None


class Placement(Record, frozen=True):
    """The label code that an archived session is part of, its name, and whether an operator `merged` it.

    Code 0 has been deleted.
    """

    code: int
    name: str = ""
    merged: bool = False


class Selected(Write, frozen=True, kw_only=True, tag="selection"):
    """Picks and rejections in a session, with all that is needed to learn from them.

    `author` is a keyed hash, and `aliases` are the same person's in libraries that archives came from.

    One from an archive has a `placement`, and the `versions` of what was not said at `time`, by image id. In the
    archive itself it also has its author's id as `user`, if the library had that.
    """

    session: str
    query: Query
    page: Page
    selected: list[str]
    rejected: list[str]
    withdrawn: list[str] = []
    versions: dict[str, Version] = {}
    placement: Placement | None = None
    author: str | None = None
    aliases: list[str] = []
    user: str | None = None

    @property
    def said(self) -> dict[str, bool | None]:
        """Whether each image is picked, or `None` for one whose mark is withdrawn."""
        return verdicts(self.selected, self.rejected, self.withdrawn)


class SearchesExpired(Record, frozen=True, kw_only=True, tag="searches_expired"):
    """The erasure of an idle author's selections. It does nothing if they have been active since `active`."""

    author: str
    active: int


class CodeNamed(Record, frozen=True, kw_only=True, tag="code_named"):
    code: int
    name: str
    time: int


class CodesMerged(Record, frozen=True, kw_only=True, tag="codes_merged"):
    code: int
    into: int
    time: int


class CodeDeleted(Record, frozen=True, kw_only=True, tag="code_deleted"):
    code: int
    time: int


class ImageExcluded(Record, frozen=True, kw_only=True, tag="image_excluded"):
    """An operator's word that an image does not belong in a code."""

    code: int
    image: str


CodeEdit = CodeNamed | CodesMerged | CodeDeleted
SearchEvent = Selected | SearchesExpired | CodeEdit | ImageExcluded
