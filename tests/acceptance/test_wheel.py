import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "clients" / "python"


def build(project, folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=project, check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


def packed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def sources(folder, *packages):
    paths = [path for package in packages for path in (folder / package).rglob("*.*")]
    return {path.relative_to(folder).as_posix() for path in paths if path.suffix != ".pyc"}


def distribution(wheel):
    [found] = Distribution.discover(path=[str(wheel)])
    return found


def requirements(wheel, extra=""):
    listed = map(Requirement, distribution(wheel).requires)
    return {each.name: each.specifier for each in listed if not each.marker or each.marker.evaluate({"extra": extra})}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return build(CLIENT, tmp_path_factory.mktemp("client"))


def test_the_servers_wheel_holds_the_service_and_the_client(server):
    assert packed(server) == sources(ROOT, "stream_app", "workers") | sources(CLIENT, "eyeful")


def test_the_clients_wheel_holds_only_the_client_under_a_name_of_its_own(client, server):
    assert packed(client) == sources(CLIENT, "eyeful")
    assert distribution(client).name == "eyeful-client"
    assert distribution(client).version == distribution(server).version


def test_the_client_needs_httpx_and_msgspec_in_the_servers_versions(client, server):
    assert requirements(client) == {name: requirements(server)[name] for name in ("httpx", "msgspec")}


def test_the_large_libraries_are_extras(server):
    large = {"pyarrow", "matplotlib", "aiokafka", "torch"}
    assert not large & requirements(server).keys()
    assert large & requirements(server, "all").keys() >= {"pyarrow", "matplotlib"}
    assert "torch" not in requirements(server, "all")


def test_what_the_dockerfile_copies_builds_the_same_wheel(server, tmp_path):
    admitted = (ROOT / ".dockerignore").read_text().split()
    copies = [line.split()[1:] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("COPY")]
    for *names, target in copies:
        for name in names:
            assert f"!{name}" in admitted
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, tmp_path / target)
    assert packed(build(tmp_path, tmp_path / "dist")) == packed(server)
