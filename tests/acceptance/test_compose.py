"""No container runs here: Compose checks the file, and its commands run as plain processes."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from tests.kafka.cluster import shared
from tests.programs import require
from tests.redis_server import Redis
from tests.rig import clustered
from tests.service import Process, Service, environment, eventually


def config(**variables):
    command = [require("docker-compose"), "--file", Path(__file__).parents[2] / "docker-compose.yml", "config"]
    return subprocess.run(command, capture_output=True, text=True, env=environment(**variables))


@pytest.fixture(scope="module")
def services():
    result = config(EYEFUL_API_KEY="key", EYEFUL_ENCODER="none")
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


def test_it_needs_a_key_and_publishes_only_the_api(services):
    assert "set EYEFUL_API_KEY" in config().stderr
    assert [name for name, service in services.items() if "ports" in service] == ["query", "query-2"]


def test_its_commands_make_a_working_service(services, tmp_path):
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path, *services["redis"]["command"][1:]))
        here = {"EYEFUL_REDIS": redis.url, "EYEFUL_KAFKA": shared().address}
        here |= {"EYEFUL_DATA": str(tmp_path / "data"), "EYEFUL_HEALTH_PORT": "0"}
        learning, ranker = services["learner"], services["query"]
        learner = stack.enter_context(Process(tmp_path, *learning["command"], **learning["environment"] | here))
        [command] = ranker["command"]
        query = stack.enter_context(Service(tmp_path, command=command, **ranker["environment"] | here))

        assert query.http.get("status").status_code == 401
        query.http.headers["Authorization"] = "Bearer key"
        query.add(clustered(1, 3))
        query.rate([("ann", 0, 5)])
        assert query.post("scores", user="ann", images=[1])["scores"][0]["score"] > 3
        for url in query.url, learner.prints(r"http://[\d.]+:\d+")[0]:
            eventually(lambda url=url: httpx.get(f"{url}/readyz").is_success)
