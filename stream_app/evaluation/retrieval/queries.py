"""The study of real queries: do other people's searches help someone who uses other words?"""

import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Query, pack_vector
from stream_app.encoders.encoder import Encoder
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.findings import PRODUCT, Cell, Finding, Report, Table
from stream_app.evaluation.harness import Harness
from stream_app.evaluation.retrieval.methods import FIRST_SCREEN, PAGE
from stream_app.search.pages import Session

TESTED_ONE_IN = 5

logger = logging.getLogger(__name__)


def evaluate_queries(pairs: Iterable[tuple[str, int]], images: Collection, encoder: Encoder, seed: int) -> Report:
    """The report on `pairs` of a text and the row of an image that is right for it."""
    right: dict[str, set[str]] = defaultdict(set)
    for text, image in pairs:
        right[text].add(str(image))
    logger.info("Encoding %d queries", len(right))
    vectors = {text: encoder.encode_text(text)[: encoder.split or None] for text in right}
    if (width := len(next(iter(vectors.values())))) != images.vectors.shape[1]:
        raise InvalidInputError(f"{images}, but {encoder.name} gives texts {width}; pass the --encoder that made them")
    harness, random = Harness.in_memory(), np.random.default_rng(seed)
    harness.add(images.vectors)

    def search(text: str) -> Session:
        return harness.searcher.preliminary(Query(text=text, vector=pack_vector(vectors[text])), PAGE)

    def hits(text: str) -> tuple[bool, bool]:
        shown = search(text).page.shown
        return shown[0] in right[text], not right[text].isdisjoint(shown[:FIRST_SCREEN])

    texts = random.permutation(np.array([*right], object))
    tested, teaching = np.split(texts, [1 + len(texts) // TESTED_ONE_IN])
    sought = set(map(str, random.permutation(len(images.ids))[::2]))
    plain = np.array([*map(hits, tested)])
    picked = set()
    for text in teaching:
        if wanted := right[text] & sought:
            session = search(text)
            if picks := [image for image in session.page.shown if image in wanted]:
                harness.select(session, picks)
                picked.update(picks)
    taught = np.array([*map(hits, tested)])

    was_sought = np.array([bool(right[text] & sought) for text in tested])
    rows: dict[str, list[Cell]] = {
        name: [int(which.sum()), *np.stack([plain[which].mean(0), taught[which].mean(0)]).T.ravel().tolist()]
        for name, which in (("Images that others have sought", was_sought), ("Images that nobody has", ~was_sought))
        if which.any()
    }
    finding = Finding(
        title="Searches in other words",
        method=f"One query in {TESTED_ONE_IN} is held out. A new person searches by each of the others, and picks its "
        f"right images among the {PAGE} results, but only in a random half of the library. The figures are the shares "
        f"of held-out queries with a right image first, and among the first {FIRST_SCREEN}, before and after.",
        result=f"A right image comes first for {plain[:, 0].mean():.3f} of the held-out queries in plain search, and "
        f"for {taught[:, 0].mean():.3f} once {len(picked):,} images have been picked.",
        table=Table(
            ("queries for", "queries", "first, plain", "first, taught", "screen, plain", "screen, taught"), rows
        ),
    )
    setup = {"Queries": f"{len(right):,} texts", "Images": str(images), "Seed": str(seed)}
    return Report(title=f"{PRODUCT} on real queries", setup=setup, findings=[finding])
