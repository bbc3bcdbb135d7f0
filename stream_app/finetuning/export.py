"""The export of a fine-tuned encoder as a folder, which ONNX Runtime serves with no PyTorch."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import asdict

from stream_app.core.atomic import write_atomically
from stream_app.encoders.backbone import Backbone
from stream_app.encoders.custom import MANIFEST, Manifest
from stream_app.encoders.onnx.transformer import Top


def export(folder: Path, base: Literal["siglip", "dinov2"], backbone: Backbone, tuned: Top) -> None:
    """The frozen layers run once. Above them the original layers give search its vector, and the tuned ones taste's."""
    transformer, tokens, original = backbone.lower_part(-len(tuned.blocks))
    both = transformer.graph.apply("Concat", *(transformer.finish(tokens, top) for top in (original, tuned)), axis=-1)
    manifest = Manifest(**asdict(backbone.preprocessing), layout="HWC", base=base)
    write_atomically(folder / manifest.model, transformer.graph.serialised(both))
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
