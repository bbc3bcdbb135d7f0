"""Runs a command with EYEFUL_ARGS pointing at a Redis or a cluster, or at a Redis and a Kafka broker, that end with it.

Usage: `python -m tests.backends redis|cluster|kafka COMMAND...`
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack

from tests.kafka.cluster import shared
from tests.redis_cluster import Cluster
from tests.redis_server import Redis


def main(kind, *command):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context((Cluster if kind == "cluster" else Redis)(folder))
        arguments = f"--redis {server.url}"
        if kind == "kafka":
            arguments += f" --kafka {shared().address}"
        return subprocess.call(command, env=os.environ | {"EYEFUL_ARGS": arguments})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
