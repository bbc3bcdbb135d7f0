"""What containers and other systems do, as far as it can be staged on any."""

import os
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from stream_app.core.cores import usable_cores
from stream_app.photos.folders import as_known, photos_in
from tests.photos import photo
from workers.cli.options import option


def test_threads_follow_a_containers_quota(tmp_path):
    whole = usable_cores(tmp_path)
    for content, cores in ("max 100000", whole), ("50000 100000", 1), ("99900000 100000", whole):
        (tmp_path / "cpu.max").write_text(content)
        assert usable_cores(tmp_path) == cores


def test_the_address_that_kubernetes_gives_a_service_is_not_taken_for_a_port():
    command = click.command()(option("--port", type=int, default=8000)(lambda port: click.echo(port)))
    assert CliRunner().invoke(command, env={"EYEFUL_PORT": "tcp://10.0.0.1:80"}).output == "8000\n"
    assert CliRunner().invoke(command, env={"EYEFUL_PORT": "81"}).output == "81\n"


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x400000}, {"st_flags": 0x40000000}])
def test_a_file_in_the_cloud_is_named_and_never_opened(tmp_path, monkeypatch, mark):
    for name in "here.png", "cloud.png", "cloud video", ".old.png.icloud":
        (tmp_path / name).write_bytes(photo(0))
    stat = os.stat
    monkeypatch.setattr(
        os, "stat", lambda path, **named: SimpleNamespace(**mark) if "/cloud" in str(path) else stat(path, **named)
    )
    skipped = {}
    assert [each.id for each in photos_in(tmp_path, {tmp_path: ""}, skipped.__setitem__)] == ["here.png"]
    assert {path.name for path, cause in skipped.items() if "only in the cloud" in cause} == {"cloud.png", "old.png"}


def test_a_folder_typed_in_another_case_is_the_known_one_only_if_the_disk_says_so(tmp_path):
    for name in "Photos", "Trips", "trips":
        (tmp_path / name).mkdir(exist_ok=True)
    known = [tmp_path / "Photos", tmp_path / "Trips"]
    if not (tmp_path / "photos").exists():
        (tmp_path / "photos").symlink_to("Photos")
        assert as_known(tmp_path / "trips", known) == tmp_path / "trips"
    assert as_known(tmp_path / "photos" / "June", known) == Path(tmp_path, "Photos", "June")
