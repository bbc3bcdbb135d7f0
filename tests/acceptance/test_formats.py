"""What an earlier release stored opens whole. A fixture is never made again; a new format gets a new one."""

import itertools
import json
import re
import zipfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import pytest

from stream_app import migration
from stream_app.core.errors import UnavailableError
from stream_app.core.events import Page, Query, Selected
from stream_app.core.versions import just_now
from stream_app.feed.candidates import Crowd
from stream_app.library.tables import DEAD_LETTER_TOTALS, TERM_COUNTS
from stream_app.opening import open_library
from stream_app.search.tables import SELECTIONS
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.users.tables import TOTALS, USERS
from tests.deployment import Deployment
from tests.fixtures import people
from tests.fixtures.library import everything
from tests.fixtures.likes import IMAGES, RATINGS
from tests.fixtures.stopped_mid_stream import NAMESPACE, TABLE, load_redis, send
from tests.rig import Rig, clustered
from tests.service import Service, eventually, ok

FIXTURES = Path(__file__).parents[1] / "fixtures"
every_format = pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format*")), ids=lambda path: path.name)


@every_format
@pytest.mark.parametrize("kind", ["data folder", "archive"])
def test_a_stored_library_opens_whole_and_goes_on_learning(tmp_path, fixture, kind):
    if kind == "archive":
        ok("import", fixture / "archive.zip", "--data", tmp_path / "data")
    else:
        with zipfile.ZipFile(fixture / "data.zip") as packed:
            packed.extractall(tmp_path / "data")
    with Service(tmp_path) as service:
        answers = json.loads((fixture / "answers.json").read_text())
        # In format 1 only an operator gave names.
        answers["codes"] = [{"named": code["name"] is not None} | code for code in answers["codes"]]
        assert everything(service) == answers
        assert service.http.get("thumbnails", params={"id": "up.png"}).is_success
        before = service.post("scores", user="ann", images=["0.png"])["scores"][0]["score"]
        service.rate([("ann", "0.png", 0)])
        assert service.settle()["ratings"] == 4
        assert service.post("scores", user="ann", images=["0.png"])["scores"][0]["score"] < before


def unpack_stopped(fixture, folder):
    with zipfile.ZipFile(fixture / "stopped.zip") as packed:
        packed.extractall(folder)


@every_format
@pytest.mark.parametrize("setting", ["embedded", "redis"])
def test_a_library_that_was_stopped_with_events_in_its_log_opens_whole(tmp_path, fixture, setting):
    unpack_stopped(fixture, tmp_path)
    with ExitStack() as stack:
        if setting == "redis":
            deployment = stack.enter_context(Deployment(tmp_path, NAMESPACE))
            load_redis(deployment.redis.client, (tmp_path / "redis.json").read_text())
            service = deployment.start("serve")
        else:
            service = stack.enter_context(Service(tmp_path))
        status = service.settle()
        assert [status[name] for name in ("images", "users", "ratings", "pending")] == [21, 8, 124, 2]
        assert {id_[:4]: stars for id_, stars in service.ratings("anon").items()} == {
            "2": 2,
            "3": 3,
            "late": 5,
            "9999": 4,
        }
        assert {each["image"] for each in service.get("codes")["codes"][0]["images"]} == {"2", "3"}

        image = {"type": "image", "vector": clustered(1, 1)[0].tolist(), "time": 1}
        send(service, image | {"id": "late"}, image | {"id": "never"})
        send(service, {"type": "rating", "user": "gone", "image": 0, "rating": 1, "time": 1})
        service.rate([("table", 0, 5)])
        service.delete("users", id="user 0")
        (tmp_path / "edited.csv").write_text(TABLE + "table,2,1\n")
        ok("import", tmp_path / "edited.csv", "--url", service.url)
        assert service.ratings("table") == {"0": 5, "1": 1, "2": 1}
        status = service.settle()
        assert [status[name] for name in ("images", "users", "ratings", "pending")] == [22, 7, 106, 1]


@pytest.mark.parametrize("setting", ["embedded", "redis", "archive"])
def test_merges_erasures_and_both_unicode_forms_of_format_2_open_whole(tmp_path, setting):
    with zipfile.ZipFile(FIXTURES / "format2" / "people.zip") as packed:
        packed.extractall(tmp_path, None if setting == "embedded" else ["redis.json", "archive.zip"])
    with ExitStack() as stack:
        if setting == "archive":
            ok("import", tmp_path / "archive.zip", "--data", tmp_path / "data")
        if setting == "redis":
            deployment = stack.enter_context(Deployment(tmp_path, NAMESPACE))
            load_redis(deployment.redis.client, (tmp_path / "redis.json").read_text())
        service = stack.enter_context(deployment.start("serve") if setting == "redis" else Service(tmp_path))
        if setting == "archive":
            people.leave_unlearned(service)
        service.settle()
        send(service, people.did("anon", "like", 3, time=5), people.did("gone", "like", 7, time=5))
        send(service, people.did("far gone", "like", 1, time=5), people.did("far visitor", "click", 2))
        send(service, {"type": "image", "id": "late \u00e9", "vector": clustered(1, 1)[0].tolist()})
        send(service, {"type": "labels", "id": "\u00e9/\u00e9.jpg", "hidden": True})

        ann = {"0": "click", "1": "purchase", "2": "like", "11": "like", "late \u00e9": "like"}
        assert service.interactions("ann") == service.interactions("anon") == ann
        assert service.interactions("zo\u00eb") == service.interactions("zoe\u0308") == {"4": "save"}
        assert service.interactions("b") == {"5": "like", "6": "like"}
        assert service.interactions("far") == {"1": "save", "2": "click"}
        assert [service.interactions(user) for user in ("gone", "far gone", "leaving")] == [{}, {}, {}]
        assert [each["selected"] for each in service.get("users/export", id="ann")["searches"]] == [["8", "9"]]
        assert len(list(service.pages("images", hidden=True))) == 2
        assert service.settle()["pending"] == 0
        ok("export", tmp_path / "again.zip", "--url", service.url)


@every_format
def test_stored_selections_can_be_exported_and_withdrawn(tmp_path, fixture):
    unpack_stopped(fixture, tmp_path)
    (tmp_path / "restored").mkdir()
    with Rig(tmp_path / "data") as rig, Rig(tmp_path / "restored") as restored:
        rig.learn()
        restored.restore(rig.export())
        assert restored.codes() == rig.codes() != {}
        said = {"query": Query(), "page": Page(shown=[]), "selected": [], "rejected": [], "withdrawn": ["2", "3"]}
        rig.learn(*(Selected(session=session, **said, **just_now()) for session in SELECTIONS.scan(rig.store)))
        assert (rig.progress().codes, rig.progress().dead_letters) == (0, 0)


@every_format
def test_an_archive_with_an_id_past_the_limit_restores(tmp_path, fixture):
    unpack_stopped(fixture, tmp_path)
    restored = json.loads(ok("import", tmp_path / "archive.zip", "--data", tmp_path / "restored", "--json"))
    assert (restored["images"], restored["ratings"]) == (20, 124)


def migrate_in_part(data, commits):
    """Tells whether so many commits were enough."""
    log, store, allowed = SqliteLog(data), SqliteStore(data), iter(range(commits))

    def commit_or_die(*arguments, commit=store.commit):
        if next(allowed, None) is None:
            raise UnavailableError("killed")
        commit(*arguments)

    store.commit = commit_or_die
    with closing(log), closing(store), suppress(UnavailableError):
        open_library(log, store)
        return True
    return False


def migrated(data):
    """A library's scores and contents once it has learned its log, without what is drawn or stamped in each run."""
    with Rig(data, encoder=None) as rig:
        rig.settle()
        users = sorted(user.id for user in USERS.scan(rig.store).values() if user.id)
        scores = {user: rig.scores(user, rig.replica.catalog.ids).tolist() for user in users}
        totals = [(each.raters, each.waiting) for each in TOTALS.scan(rig.store).values()]
        crowd = Crowd(rig.replica).trends
        letters = DEAD_LETTER_TOTALS.scan(rig.store), TERM_COUNTS.scan(rig.store)
        facts = sorted(re.sub(rb'("origin"|"user_named","time"):\d+', b"", each) for each in rig.export()[1:])
        return scores, facts, rig.progress(), totals, crowd.users, crowd.likes, letters


@pytest.mark.parametrize(
    "library",
    sorted(set(FIXTURES.glob("format*/*.zip")) - set(FIXTURES.glob("*/archive.zip"))),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_migration_killed_before_any_commit_ends_as_an_unbroken_one(tmp_path, monkeypatch, library):
    monkeypatch.setattr(migration.commits, "USERS_PER_COMMIT", 5)
    monkeypatch.setattr(migration.format2, "TERMS_PER_COMMIT", 1)

    def unpacked(name):
        with zipfile.ZipFile(library) as packed:
            packed.extractall(tmp_path / name)
        return next((tmp_path / name).rglob("store.db")).parent

    unbroken = [*migrated(unpacked("unbroken"))]
    assert unbroken[0]
    for commits in itertools.count():
        data = unpacked(str(commits))
        if migrate_in_part(data, commits):
            break
        scores, *rest = migrated(data)
        assert rest == unbroken[1:], f"killed after {commits} commits"
        assert scores == {user: pytest.approx(own, abs=0.001) for user, own in unbroken[0].items()}
    assert commits >= 3


@every_format
@pytest.mark.parametrize("commits", range(3))
@pytest.mark.faults
def test_a_migration_that_is_cut_short_is_finished_at_the_next_start(tmp_path, fixture, commits):
    unpack_stopped(fixture, tmp_path)
    migrate_in_part(tmp_path / "data", commits)
    with Rig(tmp_path / "data") as rig:
        rig.add(clustered(1, 1), ["late"])
        rig.settle()
        assert (rig.progress().ratings, rig.progress().pending) == (125, 1)


@every_format
@pytest.mark.parametrize("commits", [0, 2, 4])
def test_stored_likes_reach_the_crowd_once_wherever_the_migration_is_cut_short(tmp_path, fixture, commits):
    with zipfile.ZipFile(fixture / "likes.zip") as packed:
        packed.extractall(tmp_path)
    migrate_in_part(tmp_path, commits)
    liked = [image for _, image, rating in RATINGS if rating]
    with Rig(tmp_path) as rig:
        rig.add(clustered(1, 1), [str(IMAGES)])
        rig.settle()
        crowd = Crowd(rig.replica)
        assert (crowd.trends.users, crowd.trends.likes) == (12, len(liked))
        assert crowd.popularity(np.arange(IMAGES + 1))[:, -1].tolist() == np.bincount(liked).tolist()


@every_format
def test_stored_photos_are_measured_in_the_background(tmp_path, fixture):
    with zipfile.ZipFile(fixture / "data.zip") as packed:
        packed.extractall(tmp_path / "data")
    with Service(tmp_path) as service:
        eventually(lambda: "shot" in service.post("lookups", images=["up.png"], shot=True)["images"][0])
