"""Pretrained weights on the Hugging Face hub, and the cache of what is built from them."""

import errno
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from PIL import Image
from safetensors import safe_open

from stream_app.core.arrays import Floats
from stream_app.core.disk import write_atomically
from stream_app.core.errors import SetupError
from stream_app.encoders.onnx.graph import Affine
from stream_app.encoders.onnx.tower import Tower, gpus

if TYPE_CHECKING:
    from stream_app.encoders.backbone import Backbone

GRAPH_VERSION = 2  # Raise it with any change to the graphs, or caches will go on serving the old ones.
UNWRITABLE = errno.ENOSPC, errno.EFBIG, errno.EACCES, errno.EROFS

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Weights:
    """The tensors of a safetensors file whose names start with `prefix`, each read when it is asked for."""

    file: Path
    prefix: str = ""

    def within(self, module: str) -> "Weights":
        return Weights(self.file, f"{self.prefix}{module}.")

    def tensor(self, name: str) -> Floats:
        with safe_open(self.file, "numpy") as tensors:
            array: Floats = tensors.get_tensor(self.prefix + name)
        return array

    def layer(self, name: str) -> Affine:
        return Affine(self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))


@dataclass(frozen=True)
class PretrainedWeights:
    """One commit of a model's repository."""

    repository: str
    revision: str

    def weights(self) -> Weights:
        return Weights(self.download("model.safetensors"))

    def download(self, name: str) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # The client reads it on import.
        from huggingface_hub import constants, hf_hub_download

        try:
            # The models are public. A user's token would only reach mirrors, or be refused once it is stale.
            return Path(hf_hub_download(self.repository, name, revision=self.revision, token=False))
        except Exception as error:  # The client lets through the errors of whichever transport it used.
            if isinstance(error, OSError) and error.errno in UNWRITABLE:
                raise SetupError(
                    f"cannot save {self.repository} in {constants.HF_HUB_CACHE} ({error.strerror}); "
                    "make room there and let this user write to it, or set HF_HOME"
                ) from error
            cause = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
            raise SetupError(
                f"cannot download {self.repository} from the Hugging Face hub ({cause}); "
                "start again with a network connection, or pass --encoder classic, which needs no download"
            ) from error

    def image_tower(self, cache: Path, backbone: "Backbone") -> Tower:
        """In float32 on a GPU, and in int8 on a CPU, for which alone that has operators."""
        for exact in [True, False] if gpus() else [False]:
            name = "image-exact.onnx" if exact else "image.onnx"
            sample = backbone.preprocessing(Image.new("RGB", (256, 256))) if exact else None
            tower = Tower(self.cached(cache, name, partial(backbone.graph, exact)), sample=sample)
            if tower.device != "CPU":
                break
        logger.info("The encoder runs on the %s", "CPU" if tower.device == "CPU" else f"GPU, through {tower.device}")
        return tower

    def cached(self, cache: Path, name: str, build: Callable[[], bytes]) -> Path:
        """The file `name` in this checkpoint's folder of `cache`. The first process to miss it builds it."""
        model = self.repository.rpartition("/")[2]
        path = cache / f"{model}-{self.revision[:8]}-v{GRAPH_VERSION}" / name
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(path.with_name("build.lock")):
                    if not path.exists():
                        write_atomically(path, build())
        except OSError as error:
            raise SetupError(
                f"cannot write the encoder to {path.parent} ({error.strerror or error}); "
                "make room there and let this user write to it"
            ) from error
        return path
