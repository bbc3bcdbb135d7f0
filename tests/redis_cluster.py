"""A real Redis Cluster on loopback, owned by the test: three shards, each with a replica."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from redis.crc import key_slot

from tests.programs import free_port, require
from tests.redis_server import Redis
from tests.service import eventually


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.nodes = []
        for number in range(6):
            (own := Path(folder, f"node{number}")).mkdir()
            settings = "--cluster-enabled", "yes", "--cluster-node-timeout", "3000", "--cluster-port", str(free_port())
            self.nodes.append(self.enter_context(Redis(own, *settings)))
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        self.url = f"redis+cluster://{','.join(addresses[:2])}"
        command = require("redis-cli"), "--cluster", "create", *addresses, "--cluster-replicas", "1", "--cluster-yes"
        subprocess.run(command, check=True, capture_output=True)
        eventually(self.is_whole)

    def primaries(self):
        return [node for node in self.nodes if node.process.poll() is None and node.client.info()["role"] == "master"]

    def is_whole(self):
        is_up = all(node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in self.nodes)
        return is_up and all(node.client.info().get("slave0", {}).get("state") == "online" for node in self.primaries())

    def owner(self, key):
        ranges = self.primaries()[0].client.execute_command("CLUSTER", "SLOTS")
        [port] = (each[2][1] for each in ranges if each[0] <= key_slot(key) <= each[1])
        return next(node for node in self.nodes if node.port == port)

    def move(self, key, pause=lambda: None):
        """Moves a key's slot to another shard, a few keys at a time, as `redis-cli --cluster reshard` does."""
        slot, source = key_slot(key), self.owner(key)
        target = next(node for node in self.primaries() if node is not source)
        source_id, target_id = (node.client.execute_command("CLUSTER", "MYID") for node in (source, target))
        target.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        source.client.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        while keys := source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 5000)
            pause()
        for node in dict.fromkeys([target, source, *self.primaries()]):
            node.client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
