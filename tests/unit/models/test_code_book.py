import numpy as np

from stream_app.models.retrieval.codes import CodeBook, Member
from stream_app.models.retrieval.parameters import RETRIEVAL


def test_the_core_holds_the_best_members_as_they_rise_fall_and_leave():
    book, random = CodeBook(lambda keys: np.ones((len(keys), 2))), np.random.default_rng(0)
    book.put_name(1, "")
    members = book[1].members
    for _ in range(300):
        for image in random.integers(-5, 2 * RETRIEVAL.core_size, size=8).tolist():
            changes = [members.get(image, Member()).plus(Member(int(random.integers(2)), 1)), Member(0, 1), None]
            book.put_member(1, image, changes[random.choice(3, p=[0.96, 0.02, 0.02])])
        ranked = sorted((image for image in members if image >= 0), key=lambda i: (members[i], -i), reverse=True)
        assert book.core(1) == ranked[: RETRIEVAL.core_size]
