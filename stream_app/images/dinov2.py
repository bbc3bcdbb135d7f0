"""DINOv2-small (Oquab et al., 2023): a quarter of SigLIP's size, for images only."""

from collections.abc import Iterator
from math import isqrt
from pathlib import Path

import numpy as np
from PIL import Image

from stream_app.arrays import Floats
from stream_app.errors import InvalidInputError
from stream_app.images.checkpoint import Checkpoint, Weights
from stream_app.images.graph import ABSENT, Affine, Graph
from stream_app.images.transformer import Attention, Block, Perceptron, Transformer

CHECKPOINT = Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
DEPTH, HEADS, PATCH, CROP = 12, 6, 14, 224
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STDDEV = np.array([0.229, 0.224, 0.225], np.float32)


class Dinov2:
    width = 384
    side = 256
    reads_text = False

    def __init__(self, cache: Path) -> None:
        self._tower = CHECKPOINT.image_tower(cache, image_graph)
        self.device = self._tower.device

    def encode_image(self, image: Image.Image) -> Floats:
        # The reference scales the shorter side to `side` and then crops the centre. Scaling just that
        # centre gives the same picture, and a very thin image does not grow to gigabytes on the way.
        size = np.array(image.size)
        scaled = size * self.side // size.min()
        corner = (scaled - CROP) // 2
        (left, top), (right, bottom) = corner * size / scaled, (corner + CROP) * size / scaled
        centre = image.resize((CROP, CROP), Image.Resampling.BICUBIC, box=(left, top, right, bottom))
        return self._tower((np.asarray(centre, np.float32) / 255 - IMAGENET_MEAN) / IMAGENET_STDDEV)

    def encode_text(self, text: str) -> Floats:
        raise InvalidInputError("the dinov2 encoder reads no text; search by image, or reindex with siglip")


def image_graph(weights: Weights, exact: bool) -> bytes:
    graph = Graph(np.float32, (CROP, CROP, 3), exact)
    transformer = Transformer(graph=graph, heads=HEADS, gelu_approximation="none", coarse=True)
    positions = weights.tensor("embeddings.position_embeddings")
    summary = weights.tensor("embeddings.cls_token") + positions[:, :1]
    patches = transformer.embed_patches(weights.layer("embeddings.patch_embeddings.projection"))
    patches = graph.apply("Add", patches, transformer.row_by_row(_fit_to_crop(graph, positions[0, 1:])))
    tokens = graph.apply("Concat", summary, patches, axis=1)
    tokens = transformer.encode(tokens, _blocks(weights), weights.layer("layernorm"))
    return graph.serialised(transformer.pick(tokens, 0))


def _fit_to_crop(graph: Graph, positions: Floats) -> str:
    """Resamples positions of (patches, width), which were learned on larger images, to the crop's grid."""
    count, width = positions.shape
    grid = positions.T.reshape(1, width, isqrt(count), isqrt(count))
    sizes = np.array([1, width, CROP // PATCH, CROP // PATCH])
    return graph.apply("Resize", grid, ABSENT, ABSENT, sizes, mode="cubic")


def _blocks(tower: Weights) -> Iterator[Block]:
    for depth in range(DEPTH):
        block = tower.within(f"encoder.layer.{depth}")
        query, key, value = (block.layer(f"attention.attention.{part}") for part in ("query", "key", "value"))
        mix = _scaled(block.layer("attention.output.dense"), block.tensor("layer_scale1.lambda1"))
        contract = _scaled(block.layer("mlp.fc2"), block.tensor("layer_scale2.lambda1"))
        yield Block(
            norm=block.layer("norm1"),
            attention=Attention(query=query, key=key, value=value, mix=mix),
            perceptron=Perceptron(norm=block.layer("norm2"), expand=block.layer("mlp.fc1"), contract=contract),
        )


def _scaled(layer: Affine, gains: Floats) -> Affine:
    """Folds a LayerScale into the linear layer before it."""
    return Affine(gains[:, None] * layer.weight, gains * layer.bias)
