"""A library whose log is lost or damaged, or whose disk is full or read-only."""

import csv
import shlex
import shutil
import subprocess
import sys

import pytest

from stream_app.core import clock
from stream_app.core.events import Rated
from stream_app.library.publishing import publish
from tests.rig import Rig, clustered
from tests.service import EYEFUL, PATIENCE, Service, environment, eventually, ok
from tests.stored import frames_in
from workers.setting import Setting

BOTH = {"0": 5, "1": 4}


@pytest.fixture
def data(tmp_path):
    """A closed library with one rating that is learned, and one that is only in the log."""
    (tmp_path / "data").mkdir()
    with Rig(tmp_path / "data") as rig:
        rig.add(clustered(1, 5))
        rig.learn(Rated(user="ann", image="0", rating=5, time=clock.stamp()))
    with Setting(data=tmp_path / "data").open() as backends:
        publish(backends.library(None, None), [Rated(user="ann", image="1", rating=4, time=clock.stamp())])
    return tmp_path / "data"


def ratings_in(file):
    return {row["image"]: float(row["rating"]) for row in csv.DictReader(file.read_text("utf-8-sig").splitlines())}


def damage(file):
    file.write_bytes(bytes(100) + file.read_bytes()[100:])


@pytest.mark.parametrize(("harm", "kept"), [(lambda file: file.unlink(), {"0": 5}), (damage, BOTH)])
@pytest.mark.faults
def test_a_library_whose_log_is_lost_or_damaged_serves_and_exports(tmp_path, data, harm, kept):
    harm(data / "log.db")
    harm(data / "sessions.db")
    shutil.copytree(data, tmp_path / "twin")
    ok("export", tmp_path / "ratings.csv", "--data", tmp_path / "twin")
    assert ratings_in(tmp_path / "ratings.csv") == kept
    with Service(tmp_path) as service:
        assert "not yet learned may be lost" in service.output()
        service.rate([("ann", 2, 3)])
        assert service.ratings("ann") == kept | {"2": 3}


@pytest.mark.faults
def test_an_erasure_deletes_a_log_that_was_set_aside(tmp_path, data):
    damage(data / "log.db")
    with Service(tmp_path, "--accept-loss") as service:
        [aside] = data.glob("log.damaged-*")
        assert b"ann" in b"".join(frames_in((aside / "log.db").read_bytes()))
        service.delete("users", id="ann")
        eventually(lambda: not aside.exists())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("cat /dev/zero > disk/filler 2> /dev/null", "the disk is full"),
        ("mount -o remount,ro disk", "the disk is read-only"),
    ],
)
@pytest.mark.faults
def test_a_full_or_read_only_disk_is_named_and_still_exports(tmp_path, data, spoil, cause):
    private = ["unshare", "--map-root-user", "--mount"]
    mount = "mkdir -p disk && mount -t tmpfs -o size=4m none disk"
    if not shutil.which("unshare") or subprocess.run([*private, "sh", "-c", mount], cwd=tmp_path).returncode:
        pytest.skip("this user may not mount a disk of its own")
    eyeful = shlex.quote(str(EYEFUL))
    script = f"""
        {mount} && cp -r data disk; {spoil}
        {eyeful} status --data disk/data 2> status.txt
        {eyeful} export out/ratings.csv --data disk/data
    """
    (tmp_path / "out").mkdir()
    subprocess.run([*private, "sh", "-c", script], cwd=tmp_path, env=environment(), timeout=PATIENCE, check=True)
    assert cause in (tmp_path / "status.txt").read_text()
    assert ratings_in(tmp_path / "out/ratings.csv") == BOTH
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["ratings.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap another process")
@pytest.mark.faults
def test_an_export_has_the_events_that_a_running_service_has_no_room_to_learn(tmp_path, data):
    import resource

    with Service(tmp_path) as service:
        service.add(clustered(2, 10))
        service.settle()
        limit = (data / "store.db-wal").stat().st_size
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        service.rate([("ann", 2, 3)], wait=False)
        service.prints("store.db: the disk is full")
        ok("export", tmp_path / "ratings.csv", "--data", data)
        assert service.get("status")["lag"] == 1
    assert ratings_in(tmp_path / "ratings.csv") == BOTH | {"2": 3}
