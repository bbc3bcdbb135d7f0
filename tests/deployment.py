"""The larger settings, as real processes."""

import uuid
from contextlib import ExitStack

from tests.kafka.cluster import shared
from tests.redis_server import Redis
from tests.service import Process, Service


class Deployment(ExitStack):
    """One library on Redis, or on Redis and Kafka, and the processes that a test starts on it."""

    def __init__(self, folder, namespace=None, server=Redis):
        super().__init__()
        self.folder, self.namespace = folder, namespace or f"test{uuid.uuid4().hex[:8]}"
        self.redis = self.enter_context(server(folder))
        self.arguments = ["--redis", self.redis.url, "--namespace", self.namespace]
        self.cluster = None

    def with_kafka(self, cluster=None):
        """On the shared broker, or else on a cluster that ends with the deployment."""
        self.cluster = self.enter_context(cluster) if cluster else shared()
        self.kafka = self.cluster.address
        self.arguments += ["--kafka", self.kafka]
        return self

    def start(self, command, *arguments, encoder="none"):
        arguments = [*self.arguments, "--encoder", encoder, *arguments]
        if command == "learn":
            process = Process(self.folder, command, "--data", self.folder / "data", *arguments)
        else:
            process = Service(self.folder, *arguments, command=command)
        return self.enter_context(process)
