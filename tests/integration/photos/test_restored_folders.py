"""What was excluded or removed from a folder stays out of a library that is restored from an archive."""

import itertools
import shutil

import pytest

from stream_app.encoders.classic import Classic
from stream_app.photos.stars import StarRules
from stream_app.ranking import listings
from tests.integration.photos.test_watching import adding, put, running, until
from tests.rig import Rig
from workers.indexer.index_requests import IndexRequest, IndexRequests, RemoveRequest
from workers.indexer.indexer import Indexer
from workers.runtime.supervisor import Supervisor

KEPT = ["a.png", "b.png", "c.png"]
FILES = ["a.png", "trip/b.png", "trip/c.png", "gone.png", "trip/old/d.png", "trip/private/e.png", "trip/scan1.png"]


@pytest.fixture
def library(tmp_path):
    """Makes libraries, each restored from the given archives."""
    rigs, numbers = [], itertools.count()

    def make(*archives):
        (data := tmp_path / f"data{next(numbers)}").mkdir()
        rigs.append(Rig(data, encoder="classic"))
        for archive in archives:
            rigs[-1].restore(archive)
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.__exit__()


@pytest.fixture
def ask(tmp_path):
    def ask(rig, *requests):
        with running(rig, tmp_path) as submit:
            for request in requests:
                submit(request)
        return names(rig)

    return ask


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(FILES):
        put(tmp_path / "home/photos" / name, seed)
    return tmp_path / "home/photos"


@pytest.fixture
def original(library, ask, folder):
    rig = library()
    removal = RemoveRequest([bytes(folder / "gone.png"), bytes(folder / "trip/old")])
    assert ask(rig, adding(folder, excluded=(b"private", b"trip/scan*")), removal) == KEPT
    return rig


def names(rig):
    return sorted(image.id.rpartition("/")[2] for image in listings.images(rig.replica, None, 100, False).images)


def moved(folder, place):
    place.parent.mkdir(parents=True, exist_ok=True)
    return folder.rename(place)


@pytest.mark.parametrize("named", ["", "..", "trip"])
@pytest.mark.parametrize("place", ["home/photos", "disk [2]/Bilder"])
def test_exclusions_hold_wherever_the_folder_is_and_whichever_part_is_named(
    library, ask, original, folder, tmp_path, place, named
):
    restored = library(original.export())
    folder = moved(folder, tmp_path / place)
    assert ask(restored, adding((folder / named).resolve())) == KEPT
    assert ask(restored, adding(folder)) == KEPT


def test_a_folder_that_serve_is_given_has_its_exclusions(library, original, folder, tmp_path):
    restored = library(original.export())
    folders = {moved(folder, tmp_path / "new"): StarRules()}
    indexer = Indexer(restored.replica, Classic(), folders, IndexRequests(tmp_path, "test"), tmp_path)
    with Supervisor() as supervisor:
        supervisor.start({"indexer": indexer.run})
        until(restored, lambda: not indexer.remaining)
    assert names(restored) == KEPT


def test_a_restore_reads_and_watches_no_folder(library, ask, original, folder):
    restored = library(original.export())
    put(folder / "new.png", 20)
    assert ask(restored) == KEPT
    assert listings.folders(restored.replica).folders == []


def test_exclusions_pass_through_libraries_with_and_without_the_folder(library, ask, original, folder, tmp_path):
    second = library(library(original.export()).export())
    folder = moved(folder, tmp_path / "second")
    assert ask(second, adding(folder)) == KEPT
    assert ask(library(second.export()), adding(moved(folder, tmp_path / "third"))) == KEPT


def test_a_folder_whose_photos_have_all_changed_is_known_by_its_name(library, ask, original, folder, tmp_path):
    restored = library(original.export())
    for file in folder.rglob("*.png"):
        file.write_bytes(file.read_bytes() + b"\0")
    assert ask(restored, adding(moved(folder, tmp_path / "photos"))) == KEPT


def test_each_folder_gets_its_own_exclusions_even_if_they_share_a_photo(library, ask, original, folder, tmp_path):
    other = tmp_path / "work/photos"
    for seed, name in (0, "a.png"), (11, "private/f.png"), (12, "trip/g.png"):
        put(other / name, seed)
    expected = ask(original, adding(other, excluded=(b"trip",)))
    restored = library(original.export())
    other, folder = moved(other, tmp_path / "one"), moved(folder, tmp_path / "two")
    assert ask(restored, adding(other), adding(other), adding(folder)) == expected == ["a.png", *KEPT, "f.png"]


def test_a_mirror_that_is_named_first_does_not_use_up_a_folders_exclusions(library, ask, original, folder, tmp_path):
    mirror = shutil.copytree(folder, tmp_path / "mirror")
    ask(original, adding(mirror, excluded=(b"private", b"scan*", b"old", b"gone.png")))
    restored = library(original.export())
    mirror, folder = moved(mirror, tmp_path / "one"), moved(folder, tmp_path / "two")
    assert ask(restored, adding(mirror), adding(folder)) == sorted(2 * KEPT)


def test_a_removed_folder_stays_out_until_it_is_named(library, ask, original, folder, tmp_path):
    put(tmp_path / "other/f.png", 11)
    ask(original, adding(tmp_path / "other"), RemoveRequest([bytes(tmp_path / "other")]))
    restored = library(original.export())
    assert ask(restored, adding(folder)) == KEPT
    assert ask(restored, adding(tmp_path / "other")) == [*KEPT, "f.png"]


def test_restoring_again_does_not_repeat_a_removal_that_was_taken_back(library, ask, original, folder):
    archive = original.export()
    for rig in original, library(archive, archive):
        ask(rig, adding(folder), IndexRequest(bytes(folder), "me", None, [bytes(folder / "gone.png")]))
        rig.restore(archive)
        assert ask(rig, adding(folder)) == [*KEPT, "gone.png"]


def test_an_earlier_archive_brings_back_no_folder_that_was_removed_since(ask, original, folder):
    archive = original.export()
    ask(original, RemoveRequest([bytes(folder)]))
    original.restore(archive)
    assert ask(original) == []


def test_a_later_archive_adds_its_exclusions(library, ask, original, folder):
    restored = library(original.export())
    ask(restored, adding(folder))
    ask(original, RemoveRequest([bytes(folder / "a.png")]))
    restored.restore(original.export())
    assert ask(restored) == ["b.png", "c.png"]
