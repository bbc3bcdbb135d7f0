"""The `eyeful` command as a real process."""

import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

import httpx

EYEFUL = Path(sys.executable).with_name("eyeful")
PATIENCE = 120


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("EYEFUL_")} | variables


def run(*arguments, **variables):
    command = [EYEFUL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=environment(**variables))


def ok(*arguments, **variables):
    result = run(*arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


class Process:
    def __init__(self, folder, *arguments, program=None, **variables):
        self._log = folder / f"{uuid.uuid4().hex}.log"
        with self._log.open("w") as output:
            command = [*(program or [EYEFUL]), *map(str, arguments)]
            self.process = subprocess.Popen(command, stderr=output, cwd=folder, env=environment(**variables))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def output(self):
        return self._log.read_text()

    def prints(self, pattern):
        def printed():
            assert self.process.poll() is None, self.output()
            return re.search(pattern, self.output())

        return eventually(printed)


class Service(Process):
    def __init__(self, folder, *arguments, command="serve", **variables):
        self.data = folder / "data"
        super().__init__(folder, command, "--data", self.data, "--port", 0, *arguments, **variables)
        try:
            self.url = self.prints(r"http://[\d.]+:\d+")[0]
        except BaseException:
            self.kill()
            raise
        self.http = httpx.Client(base_url=self.url + "/v1", timeout=PATIENCE, trust_env=False)

    def __exit__(self, *_):
        self.http.close()
        self.kill()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, wait=True, **body):
        return self.http.post(path, params={"wait": wait}, json=body).raise_for_status().json()

    def delete(self, path, **query):
        self.http.delete(path, params={**query, "wait": True}).raise_for_status()

    def pages(self, path, **query):
        page = self.get(path, **query)
        yield from page[path]
        while page["next"] is not None:
            page = self.get(path, cursor=page["next"], **query)
            yield from page[path]

    def add(self, vectors):
        self.post("images", images=[{"id": id_, "vector": vector} for id_, vector in enumerate(vectors.tolist())])

    def rate(self, rows, wait=True):
        self.post("ratings", wait, ratings=[{"user": u, "image": i, "rating": r} for u, i, r in rows])

    def interact(self, rows):
        fields = "user", "image", "type", "time"
        return self.post("interactions", interactions=[dict(zip(fields, row, strict=False)) for row in rows])

    def interactions(self, user):
        return {row["image"]: row["type"] for row in self.pages("interactions", user=user, n=3)}

    def ratings(self, user):
        return {row["image"]: row["rating"] for row in self.pages("ratings", user=user)}

    def settle(self, gauge="fitting"):
        def at_rest():
            status = self.get("status")
            return not (status[gauge] or status["indexing"]) and status

        return eventually(at_rest)
