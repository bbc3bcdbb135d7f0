"""An encoder from a folder: an ONNX image model, and `encoder.json`, which says how to feed it."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import onnx
from onnx.external_data_helper import ExternalDataInfo, _get_all_tensors, uses_external_data
from PIL import Image

from stream_app.core.arrays import Floats, unit
from stream_app.core.disk import write_atomically
from stream_app.core.errors import InvalidInputError, SetupError, UnreadableImageError
from stream_app.core.limits import WIDEST_VECTOR
from stream_app.encoders.backbone import Preprocessing
from stream_app.encoders.onnx.tower import Tower

MANIFEST = "encoder.json"


class Manifest(Preprocessing, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The contents of `encoder.json`.

    With a `base`, the first half of the output is that encoder's, for search, and the second half is for taste.
    """

    model: str = "model.onnx"
    layout: Literal["NCHW", "NHWC", "HWC"] = "NCHW"
    output: str | None = None
    base: Literal["siglip", "dinov2"] | None = None


class Custom:
    """An `Encoder` from a folder. Its name comes from its content, so a library notices another model at one path."""

    def __init__(self, path: Path, cache: Path) -> None:
        self._folder = path if path.is_dir() else path.parent
        self._manifest = _read(self._folder / MANIFEST)
        model = self._folder / self._manifest.model
        if (
            model.parent != self._folder
            or not model.is_file()
            or path not in (self._folder, model, self._folder / MANIFEST)
        ):
            raise SetupError(
                f"{self._folder / MANIFEST} names the model {self._manifest.model!r}; put that file beside it"
            )
        self._tower = Tower(
            model, self._manifest.output, "export it again as ONNX", self._input(Image.new("RGB", (16, 16)))
        )
        self._files = [model, *_weight_files(model)]
        self.name = f"custom-{self._digest()}"
        self.side = self._manifest.side
        self.width = self._try_out(model)
        self.split = self.width // 2 if self._manifest.base else 0
        self.reads_text = self._manifest.base == "siglip"
        if self.reads_text:
            from stream_app.encoders.siglip import Reader

            self._reader = Reader(cache)

    def encode_image(self, image: Image.Image) -> Floats:
        vector = self._run(image).ravel()
        if not (np.isfinite(vector).all() and vector.any()):
            raise UnreadableImageError("the encoder gives it a vector of zeros or NaN")
        return unit(vector.reshape(2, -1)).ravel() if self.split else vector

    def encode_text(self, text: str) -> Floats:
        if not self.reads_text:
            raise InvalidInputError("this library's encoder reads no text; search by image")
        return self._reader(text)

    def keep(self, folder: Path) -> None:
        """Copies it to where the library will look for it by name."""
        if not (folder / self.name).exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                draft = Path(scratch) / self.name
                draft.mkdir()
                for file in (*self._files, self._folder / MANIFEST):
                    write_atomically(draft / file.name, file.read_bytes())
                with suppress(OSError):  # Another worker has just done the same.
                    draft.rename(folder / self.name)

    def _run(self, image: Image.Image) -> Floats:
        return np.asarray(self._tower(self._input(image)), np.float32)

    def _input(self, image: Image.Image) -> Floats:
        pixels = self._manifest(image)
        return {"HWC": pixels, "NHWC": pixels[None], "NCHW": pixels.transpose(2, 0, 1)[None]}[self._manifest.layout]

    def _try_out(self, model: Path) -> int:
        """Returns the width of the vectors."""
        noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8))
        try:
            first, second = (self._run(image) for image in (noise, Image.linear_gradient("L").convert("RGB")))
        except Exception as error:  # The runtime's errors share no base class.
            raise SetupError(
                f"{model} takes {self._tower.signature}, not one float32 image of {self._manifest.size} pixels as "
                f"{self._manifest.layout} ({' '.join(str(error).split())[:200]}); correct {MANIFEST}"
            ) from error
        if first.squeeze().ndim != 1 or first.size > WIDEST_VECTOR or (self._manifest.base and first.size % 2):
            fault = f"the shape {first.shape}, not one vector of up to {WIDEST_VECTOR}; name a pooled `output`"
        elif not np.isfinite([first, second]).all():
            fault = "NaN or infinity; check `mean` and `std`"
        elif np.allclose(first, second):
            fault = "the same vector for different images; check the export"
        else:
            return first.size
        raise SetupError(f"{model} gives {fault}")

    def _digest(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode(self._manifest))
        for file in self._files:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()[:12]


def _weight_files(model: Path) -> list[Path]:
    """A large model keeps its weights in other files."""
    tensors = _get_all_tensors(onnx.load(model, "protobuf", load_external_data=False))
    files = {model.parent / ExternalDataInfo(each).location for each in tensors if uses_external_data(each)}
    apart = [file for file in files if file.parent != model.parent]
    if apart:
        raise SetupError(f"{model} keeps weights in {apart[0]}; export it with its weights beside it")
    return sorted(files)


def _read(path: Path) -> Manifest:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Manifest)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}; state the model's size, mean and std in it") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise SetupError(f"{path}: {error}; save it as JSON in UTF-8, with the fields in docs/encoders.md") from error
