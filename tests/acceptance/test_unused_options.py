"""An option takes effect, or the command says that it cannot."""

import json
import zipfile

import numpy as np
import pytest

from tests.photos import photo
from tests.service import Service, ok, run

TABLES = {
    "stars.csv": "user,image,rating\nann,a,5\n",
    "own.csv": "image,rating,time\na,5,01/02/2024\n",
    "by_user.csv": "image,ann,bo\na,5,4\n",
    "log.csv": "user,image,type\nann,a,like\n",
    "fields.csv": "id,price\na,5\n",
    "fields.jsonl": '{"id": "a", "price": 5}\n',
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in TABLES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "0.png").write_bytes(photo(0))
    np.savez("v.npz", ids=["a", "b"], vectors=np.eye(2))
    with zipfile.ZipFile("backup.zip", "w") as archive:
        archive.writestr("library.json", "{}")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("served"), "--encoder", "classic", "--namespace", "other") as service:
        yield service


# The addresses are not valid, so that a command which is wrongly accepted reaches nothing.
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("status --url none --redis none", "--redis has no effect with --url"),
        ("status --url none --kafka-tls", "--kafka-tls has no effect with --url"),
        ("status --disposable", "--disposable has no effect without --redis"),
        ("status --kafka none", "--kafka has no effect without --redis"),
        ("reindex --encoder none --kafka-user me", "--kafka-user has no effect without --kafka"),
        ("learn --redis none --kafka none --kafka-scope read", "--kafka-scope has no effect without"),
        ("learn --host 127.0.0.1", "--host has no effect without --health-port"),
        ("learn --expire-prefix anon-", "--expire-prefix has no effect without --expire-after"),
        ("query --user me", "--user has no effect without PHOTO_FOLDER"),
        ("query --exclude Private", "--exclude has no effect without PHOTO_FOLDER"),
        ("query --no-unstarred-low", "--no-unstarred-low has no effect without PHOTO_FOLDER"),
        ("duplicates --json -0", "--null has no effect with --json"),
        ("worst --folder a --folder b", "--folder is given more than once"),
        ("search a --fold --no-fold", "--no-fold is given more than once"),
        ("invite ann --redis none", "--redis has no effect on an invitation"),
        ("export out.zip --user me", "--user has no effect on an archive"),
        ("export out.json", "pass --user NAME"),
        ("export out.json --user ann --scores", "--scores has no effect on a .json file"),
        ("import backup.zip --user ann", "--user has no effect on backup.zip"),
        ("import backup.zip --leave-out cost", "--leave-out has no effect on an archive"),
        ("import v.npz --columns id=key", "--columns has no effect on v.npz"),
        ("import v.npz --wide", "--wide has no effect on v.npz"),
        ("import v.npz stars.csv --user ann", "--user has no effect on v.npz or stars.csv"),
        ("import by_user.csv --wide --user ann", "--user has no effect"),
        ("import stars.csv --sheet May", "--sheet has no effect"),
        ("import stars.csv --dates unix", "--dates has no effect"),
        ("import log.csv --from-scale 1:10", "--from-scale has no effect"),
        ("import fields.csv --user ann", "--user has no effect"),
        ("import fields.jsonl --header id,price", "--header has no effect"),
        ("import fields.jsonl --decimal comma", "--decimal has no effect"),
        ("embed . out.parquet --encoder classic --encoding utf-8", "--encoding has no effect"),
        ("evaluate taste stars.csv v.npz --encoder classic", "--encoder has no effect on v.npz"),
        ("evaluate taste stars.csv v.npz --brief --resamples 3", "--resamples has no effect with --brief"),
        ("evaluate taste stars.csv v.npz --split . --all-ratings", "--all-ratings has no effect with --split"),
        ("evaluate taste stars.csv v.npz --split . --brief --seed 1", "--seed has no effect"),
        ("evaluate feed log.csv v.npz --decimal comma", "--decimal has no effect"),
        ("evaluate feed log.csv v.npz --seed 1 --seed 2", "--seed is given more than once"),
        ("evaluate retrieval fields.csv v.npz --sheet May", "--sheet has no effect"),
        ("finetune out --ratings stars.csv --images . --data data", "--data has no effect with --ratings"),
        ("finetune out --split . --seed 1", "--seed has no effect with --split"),
        ("finetune out --wide", "--wide has no effect without --ratings"),
        ("finetune out --decimal comma", "--decimal has no effect without --ratings or --attributes"),
    ],
)
def test_an_option_without_effect_is_a_usage_error(tmp_path, command, message):
    refused = run(*command.split(), EYEFUL_DATA="data")
    assert message in refused.stderr
    assert refused.returncode == 2
    assert not (tmp_path / "data").exists()


def test_an_option_is_accepted_if_it_applies_to_one_of_the_files():
    options = "--user", "bo", "--from-scale", "1:10", "--dates", "day-first", "--data", "data", "--json"
    assert json.loads(ok("import", "v.npz", "log.csv", "own.csv", *options))["ratings"] == 1


def test_a_column_that_no_file_is_read_for_is_refused():
    refused = run("import", "v.npz", "stars.csv", "--columns", "tags=words", "--data", "data")
    assert "--columns names 'tags', which is not read" in refused.stderr


def test_an_exclusion_needs_a_folder(service):
    refused = run("add", "photos/0.png", "--exclude", "Private", "--data", service.data)
    assert "--exclude has no effect on single files" in refused.stderr


def test_a_harmless_option_gets_one_note(service):
    done = run("status", "--data", "data", "--namespace", "other", "--json", EYEFUL_URL=service.url)
    assert json.loads(done.stdout)["encoder"] == "classic"
    assert done.stderr.splitlines() == [
        "--data has no effect with EYEFUL_URL; leave it out",
        "--namespace has no effect with EYEFUL_URL; leave it out",
    ]


def test_a_setting_that_is_given_twice_gets_a_note(service):
    done = run("status", "--url", "none", "--url", service.url)
    assert done.returncode == 0
    assert "--url is given more than once; only the last has an effect" in done.stderr


def test_a_variable_without_effect_is_no_mistake(service):
    done = run("status", "--url", service.url, EYEFUL_DATA="data", EYEFUL_REDIS="none", EYEFUL_KAFKA_TLS="1")
    assert done.returncode == 0
    assert not done.stderr


def test_a_namespace_without_redis_does_not_keep_a_command_from_its_service(service):
    assert "--namespace has no effect without --redis" in service.output()
    assert json.loads(ok("add", "photos", "--data", service.data, "--json"))["added"] == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("add photos --no-unstarred-low", "--no-unstarred-low has no effect with --url"),
        ("cull photos --keep 1 --unstarred-low", "--no-unstarred-low has no effect with --url"),
        ("invite ann --scale likes", "the library has --scale 1:5, not likes"),
    ],
)
def test_an_option_that_a_service_would_pass_over_is_refused(service, command, message):
    refused = run(*command.split(), "--url", service.url)
    assert message in refused.stderr
    assert refused.returncode
