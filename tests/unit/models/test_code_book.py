import numpy as np

from stream_app.models.retrieval.codes import CodeBook, Label
from stream_app.models.retrieval.feedback import Judgment


def state(book):
    codes = {number: (code.tallies, code.size, code.authors, code.core()) for number, code in book.items()}
    return codes, [book.codes_of(image) for image in range(20)]


def test_a_book_depends_only_on_the_rows_that_stand():
    book, random = CodeBook(), np.random.default_rng(0)
    for time in range(600):
        query, *images = random.choice(20, 7, replace=False).tolist()
        picks, rejected, passed = tuple(images[:3]), tuple(images[3:4]), tuple(images[4:])
        person, code = random.integers(1, 5, size=2).tolist()
        judgment = Judgment(person, query, time, picks, rejected, passed, picks[: time % 2], code=code)
        book.put_judgment(str(random.integers(40)), judgment if time % 3 else None)
        if time % 50 == 0:
            book.put_label(code, Label(excluded=frozenset(images[:2])))
    fresh = CodeBook()
    for number, label in book.labels.items():
        fresh.put_label(number, label)
    for session, judgment in book.judgments.items():
        fresh.put_judgment(session, judgment)
    assert len(book) == 4
    assert state(book) == state(fresh)


def test_a_person_counts_once_among_any_number_of_people():
    book = CodeBook()
    for session in range(300):
        book.put_judgment(str(session), Judgment(person=min(session, 99), query=0, time=0, picks=(7,), code=1))
    assert book.confidences(1) == {7: 100}
