"""Writes the client's types, from the OpenAPI document of a service that it starts on an empty library."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from eyeful.opening import open_library

HERE = Path(__file__).parent
GENERATOR = HERE / "node_modules" / "openapi-typescript" / "bin" / "cli.js"
# A field with a default may be left out, and an object with no listed fields, such as `where`, may hold any.
OPTIONS = ["--default-non-nullable=false", "--empty-objects-unknown"]


def document() -> bytes:
    """The OpenAPI document of the installed server."""
    with TemporaryDirectory() as folder:
        library = open_library(folder, encoder="none", scale=None, key=None)
        try:
            return httpx.get(f"{library.url}/openapi.json", timeout=60, trust_env=False).raise_for_status().content
        finally:
            library.stop()


if __name__ == "__main__":
    target = sys.argv[1] if len(sys.argv) > 1 else HERE / "src" / "schema.ts"
    subprocess.run(["node", GENERATOR, *OPTIONS, "--output", target], input=document(), check=True)
