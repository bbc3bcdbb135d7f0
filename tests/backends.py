"""A real Redis and librdkafka's mock Kafka cluster, each on loopback and owned by the test.

As a program, it runs a command with EYEFUL_ARGS pointing at them: `python -m tests.backends redis|kafka COMMAND...`
"""

import ctypes
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import confluent_kafka
import pytest
import redis

from tests.service import eventually


def require(program):
    """Skips the test without the program, unless it runs in CI."""
    if not (found := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Redis:
    def __init__(self, folder, *settings):
        self.folder, self.port, self._settings = folder, free_port(), settings
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(port=self.port, retry=None)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def start(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder), "--save", ""]
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        command = [require("redis-server"), *place, *durable, *self._settings]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


class MockKafka:
    """The Python client exposes none of the mock's controls, so they are called in its library."""

    def __init__(self):
        package = Path(confluent_kafka.__file__).parent
        [library] = [*package.parent.glob("confluent_kafka.libs/librdkafka*"), *package.glob(".dylibs/librdkafka*")]
        self._library = ctypes.CDLL(str(library))
        settings, errors = self._call("conf_new"), ctypes.create_string_buffer(200)
        self._call("conf_set", settings, b"log_level", b"0", errors, len(errors))
        self._client = self._call("new", 0, settings, errors, len(errors))
        self._cluster = self._call("mock_cluster_new", self._client, 1)
        self.address = ctypes.string_at(self._call("mock_cluster_bootstraps", self._cluster)).decode()
        self.control("group_initial_rebalance_delay_ms", 100)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._call("mock_cluster_destroy", self._cluster)
        self._call("destroy", self._client)

    def control(self, name, *arguments):
        self._call(
            f"mock_{name}", self._cluster, *(each.encode() if isinstance(each, str) else each for each in arguments)
        )

    def expire(self, topic, partition, before):
        self.control("partition_delete_records", topic, partition, ctypes.c_int64(before))

    def _call(self, name, *arguments):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))


def main(kind, *command):
    with ExitStack() as stack:
        arguments = f"--redis {stack.enter_context(Redis(stack.enter_context(tempfile.TemporaryDirectory()))).url}"
        if kind == "kafka":
            arguments += f" --kafka {stack.enter_context(MockKafka()).address}"
        return subprocess.call(command, env=os.environ | {"EYEFUL_ARGS": arguments})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
