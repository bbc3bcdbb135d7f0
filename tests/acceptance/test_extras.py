"""The default install, in which no extra's library can be imported."""

import numpy as np
import pytest

from tests.service import ok, run


@pytest.fixture
def default_install(tmp_path, monkeypatch):
    """The variables for a command, which runs in a folder with a few files."""
    (tmp_path / "absent").mkdir()
    for name in "aiokafka", "faust", "matplotlib", "pyarrow", "torch":
        (tmp_path / "absent" / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    np.savez(tmp_path / "vectors.npz", ids=["a", "b", "c"], vectors=np.eye(3))
    (tmp_path / "ratings.csv").write_text("user,image,rating\nme,a,5\nme,b,1\n")
    (tmp_path / "ratings.parquet").write_bytes(b"PAR1")
    (tmp_path / "photos").mkdir()
    monkeypatch.chdir(tmp_path)
    return {"PYTHONPATH": str(tmp_path / "absent"), "EYEFUL_DATA": str(tmp_path / "data")}


def test_import_and_export_need_no_extra(default_install, tmp_path):
    ok("import", "vectors.npz", "ratings.csv", **default_install)
    ok("export", "library.zip", **default_install)
    assert (tmp_path / "library.zip").stat().st_size


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("import ratings.parquet", "parquet"),
        ("embed photos vectors.parquet --encoder classic", "parquet"),
        ("evaluate taste ratings.csv vectors.npz", "plots"),
        ("evaluate retrieval ratings.csv vectors.npz", "plots"),
        ("finetune tuned", "finetune"),
    ],
)
def test_a_command_without_its_extra_names_it_in_one_line(default_install, command, extra):
    result = run(*command.split(), **default_install)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert f"pip install '.[{extra}]'" in line


def test_kafka_without_its_extra_names_it_in_one_line(default_install, on_redis):
    result = run(
        "learn", "--redis", on_redis.redis.url, "--kafka", f"127.0.0.1:{on_redis.redis.port}", **default_install
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "pip install '.[kafka]'" in line
