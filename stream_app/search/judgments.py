"""From stored selections to the judgments that the label codes and the lessons are learned from."""

from collections.abc import Iterable, Mapping

from stream_app.catalog.tables import ImageName
from stream_app.core.events import unpack_vector
from stream_app.core.marks import verdicts
from stream_app.models.retrieval.feedback import Judgment, person_key, plain_words, query_key, read_past
from stream_app.models.retrieval.words import quantized
from stream_app.search.tables import Selection


def asker(session: str, selection: Selection) -> tuple[int, int]:
    """The keys of a selection's query and of its author."""
    query = selection.query_image
    if not isinstance(query, int):
        query = query_key(selection.query_text, selection.query_vector or session.encode())
    return query, person_key(selection.author, session)


def judgments(selections: Mapping[str, Selection]) -> dict[str, Judgment]:
    """The judgments of one person's sessions with one query, without their codes and doubts.

    The person's last word on an image stands, in whichever session it was said. A session without marks has none.
    """
    last_words: dict[ImageName, tuple[int, str, bool | None]] = {}
    said = {session: verdicts(each.selected, each.rejected, each.withdrawn) for session, each in selections.items()}
    times = {session: each.marks().versions for session, each in selections.items()}
    for session, marks in said.items():
        for image, verdict in marks.items():
            word = times[session][image].time, session, verdict
            last_words[image] = max(word, last_words.get(image, word), key=lambda each: each[:2])

    def judgment(session: str, selection: Selection) -> Judgment:
        query, person = asker(session, selection)
        picks = _keys(image for image in selection.selected if last_words[image][2] is True)
        passed = read_past(_keys(selection.shown), picks)
        has_embedding = picks and selection.query_text is not None and selection.query_vector
        return Judgment(
            person,
            query,
            time=max(version.time for version in times[session].values()),
            picks=picks,
            rejected=_keys(image for image in selection.rejected if last_words[image][2] is False),
            passed=tuple(image for image in passed if image not in last_words),
            words=plain_words(selection.query_text or "") if picks else "",
            embedding=quantized(unpack_vector(selection.query_vector or b"")) if has_embedding else b"",
        )

    return {session: judgment(session, selection) for session, selection in selections.items() if said[session]}


def _keys(images: Iterable[ImageName]) -> tuple[int, ...]:
    """Those of the images that have arrived."""
    return tuple(image for image in images if isinstance(image, int))
