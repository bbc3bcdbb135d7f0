"""What erasures, merges, expiry and archives do to people's searches."""

import pytest

from stream_app.core import clock
from stream_app.core.errors import NotFoundError
from stream_app.core.events import DeadLetter, Page, Query, Selected, UserErased, UserMerged, pack_vector
from stream_app.core.versions import just_now
from stream_app.library import external_events
from stream_app.library.tables import DEAD_LETTERS
from stream_app.search.sessions import Searcher
from stream_app.search.tables import SELECTIONS
from stream_app.users.expiry import Expiry
from tests.rig import Rig, clustered

VECTORS = clustered(3, 30)


@pytest.fixture
def rig(rig):
    rig.add(VECTORS)
    return rig


@pytest.fixture
def other(rig, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("stream_app.opening.secrets.token_bytes", lambda size: b"o" * size)
    with Rig(tmp_path_factory.mktemp("other")) as other:
        other.searcher = Searcher(other.scorer, new_id=map("other-{}".format, range(99)).__next__)
        yield other


def search(rig, user):
    return rig.searcher.preliminary(Query(text="my dog", vector=pack_vector(VECTORS[0] - 1)), 24, owner=user)


def picks(rig, user, *images):
    """A selection that has yet to be published."""
    return rig.searcher.selection(search(rig, user).id, list(map(str, images)), [], just_now())


def erase(rig, user):
    rig.learn(UserErased(user=user, **just_now()))


def merge(rig, user, into):
    rig.learn(UserMerged(user=user, into=into, **just_now()))


def is_blank(rig):
    rig.replica.refresh()
    return not SELECTIONS.scan(rig.store) and not rig.replica.codes and not rig.progress().dead_letters


def test_no_duplicate_late_pick_or_archive_brings_back_an_erased_persons_search(rig):
    query, author = Query(text="my dog"), rig.library.user_hash("ann")
    waiting = Selected(session="w", query=query, page=Page(shown=[]), selected=["new"], rejected=[], **just_now())
    learned, slow = picks(rig, "ann", 70), picks(rig, "ann", 71)
    rig.learn(learned, waiting.replace(author=author))
    archive = rig.export()
    erase(rig, "ann")
    rig.learn(*(each.replace(arrived=clock.stamp()) for each in (learned, slow)))
    rig.add(VECTORS[:1], ["new"])
    rig.restore(archive)
    assert is_blank(rig)
    rig.learn(picks(rig, "ann", 72))
    assert [*rig.codes().values()] == [{"72": 1}]


def test_an_erasure_ends_open_sessions(rig):
    session = search(rig, "ann")
    erase(rig, "ann")
    with pytest.raises(NotFoundError, match="erased"):
        rig.select(session, [1])


def test_a_selection_in_flight_during_a_merge_goes_to_the_account(rig):
    slow = picks(rig, "cookie", 70)
    merge(rig, "cookie", "ann")
    rig.learn(slow)
    assert search(rig, "ann").page.shown[0] == "70"
    erase(rig, "ann")
    rig.learn(picks(rig, "cookie", 71))
    assert is_blank(rig)


def test_erasing_a_merged_id_unties_it_and_leaves_the_account_its_searches_as_its_ratings(rig):
    rig.learn(picks(rig, "cookie", 70))
    rig.rate([("cookie", 1, 5)])
    merge(rig, "cookie", "ann")
    erase(rig, "cookie")
    assert (rig.ratings("ann"), rig.ratings("cookie")) == ({"1": 5}, {})
    assert search(rig, "ann").page.shown[0] == "70" != search(rig, "cookie").page.shown[0]


@pytest.mark.parametrize("has_rated", [False, True])
def test_in_another_library_a_person_counts_once_has_their_lessons_and_can_be_erased(rig, other, has_rated):
    rig.learn(picks(rig, "ann", 70, 71))
    rig.rate([("ann", 1, 5)] * has_rated)
    archive = rig.export()
    other.restore(archive)
    assert other.library.settings.secret != rig.library.settings.secret
    assert set(search(other, "ann").page.shown[:2]) == {"70", "71"} != set(search(other, "bo").page.shown[:2])
    other.learn(picks(other, "ann", 70, 71))
    assert [*other.codes().values()] == [{"70": 1, "71": 1}]
    rig.restore(other.export())
    for library in other, rig:
        erase(library, "ann")
        library.restore(archive)
        assert is_blank(library)


@pytest.mark.parametrize("comes_back", [False, True])
def test_an_archived_erasure_shuts_out_an_older_archives_searches(rig, other, comes_back):
    rig.learn(picks(rig, "ann", 70))
    rig.rate([("ann", 1, 5)])
    older = rig.export()
    erase(rig, "ann")
    rig.rate([("ann", 2, 5)] * comes_back)
    other.restore(rig.export())
    other.restore(older)
    assert is_blank(other)


def test_the_archive_of_a_copy_erases_someone_who_has_only_searched(rig, other):
    rig.learn(picks(rig, "ann", 70))
    other.restore(rig.export())
    erase(other, "ann")
    rig.restore(other.export())
    assert is_blank(rig)


def test_an_archive_keeps_a_merge(rig, other):
    rig.learn(picks(rig, "cookie", 70))
    merge(rig, "cookie", "ann")
    other.restore(rig.export())
    other.learn(picks(other, "cookie", 70))
    assert [*other.codes().values()] == [{"70": 1}]
    erase(other, "ann")
    assert is_blank(other)


def test_the_dead_letter_of_a_selection_keeps_its_author_and_goes_with_them(rig):
    def letter(user):
        return DeadLetter(id=user, content=external_events.written(picks(rig, user, 70)), cause="bad", time=1)

    theirs = letter("cookie")
    replayed = external_events.accept(theirs.content, rig.library.settings.scale, None, clock.stamp())
    assert replayed.author == rig.library.user_hash("cookie")
    rig.learn(theirs, letter("bo"))
    merge(rig, "cookie", "ann")
    erase(rig, "ann")
    assert DEAD_LETTERS.scan(rig.store).keys() == {"bo"}
    rig.learn(theirs)
    assert DEAD_LETTERS.scan(rig.store).keys() == {"bo"}


@pytest.mark.parametrize(("prefix", "left"), [("", {"72", "73"}), ("anon-", {"71", "72", "73"})])
def test_expiry_takes_searches_and_spares_who_has_just_searched(rig, monkeypatch, prefix, left):
    rig.rate([("anon-idle", 1, 5), ("anon-active", 1, 5)])
    rig.learn(picks(rig, "anon-idle", 70), picks(rig, "anon-never-rated", 71), picks(rig, "anon-active", 72))
    stamp = clock.stamp
    monkeypatch.setattr(clock, "stamp", lambda: stamp() + 100 * clock.SECOND)
    rig.learn(picks(rig, "anon-active", 73))
    rig.learn(*Expiry(60, prefix).due(rig.library))
    assert {image for code in rig.codes().values() for image in code} == left
    assert (rig.ratings("anon-idle"), rig.ratings("anon-active")) == ({}, {"1": 5})
