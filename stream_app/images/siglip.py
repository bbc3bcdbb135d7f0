"""SigLIP (Zhai et al., 2023): images and their descriptions in one space."""

import string
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

import numpy as np
from onnx import TensorProto
from PIL import Image
from tokenizers import Tokenizer

from stream_app.arrays import Floats
from stream_app.errors import SetupError
from stream_app.images.checkpoint import Checkpoint, Weights
from stream_app.images.graph import INPUT, Affine, Graph
from stream_app.images.tower import Tower
from stream_app.images.transformer import Attention, Block, Perceptron, Transformer

CHECKPOINT = Checkpoint("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")
DEPTH, HEADS, SIDE = 12, 12, 224
TEXT_LENGTH = 64
END_OF_TEXT = 1
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Siglip:
    width = 768
    side = SIDE
    reads_text = True

    def __init__(self, cache: Path) -> None:
        self._image_tower = CHECKPOINT.image_tower(cache, image_graph)
        self.device = self._image_tower.device
        # Built now so that no later query needs the network, but opened only by the first text.
        self._text_graph = CHECKPOINT.cached(cache, "text.onnx", _text_graph)
        self._vocabulary = CHECKPOINT.cached(
            cache, "tokenizer.json", lambda: CHECKPOINT.download("tokenizer.json").read_bytes()
        )
        self._reader: _Reader | None = None
        self._opening = Lock()

    def encode_image(self, image: Image.Image) -> Floats:
        square = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        return self._image_tower(np.asarray(square, np.float32) / 127.5 - 1)

    def encode_text(self, text: str) -> Floats:
        with self._opening:
            self._reader = self._reader or _Reader(self._vocabulary, self._text_graph)
        return self._reader(text)


class _Reader:
    """The text tower behind its tokenizer."""

    def __init__(self, vocabulary: Path, graph: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises nothing narrower.
            raise SetupError(f"cannot load {vocabulary} ({error}); delete it to have it fetched again") from error
        self._tower = Tower(graph)

    def __call__(self, text: str) -> Floats:
        # The tokenizer's own rule keeps "/", "<" and ">", which the model did not see in training.
        canonical = " ".join(text.lower().translate(NO_PUNCTUATION).split())
        pieces = self._tokenizer.encode(canonical, add_special_tokens=False).ids[: TEXT_LENGTH - 1]
        # The model was trained without a mask, so it needs its full padding.
        return self._tower(np.array([pieces + [END_OF_TEXT] * (TEXT_LENGTH - len(pieces))]))


def image_graph(checkpoint: Weights, exact: bool) -> bytes:
    weights = checkpoint.within("vision_model")
    graph = Graph(np.float32, (SIDE, SIDE, 3), exact)
    transformer = Transformer(graph=graph, heads=HEADS, gelu_approximation="tanh", coarse=True)
    patches = transformer.embed_patches(weights.layer("embeddings.patch_embedding"))
    tokens = graph.apply("Add", patches, weights.tensor("embeddings.position_embedding.weight"))
    tokens = transformer.encode(tokens, _blocks(weights), weights.layer("post_layernorm"))
    return graph.serialised(_pool(graph, tokens, weights.within("head")))


def _pool(graph: Graph, tokens: str, head: Weights) -> str:
    """One learned probe attends to all tokens."""
    transformer = Transformer(graph=graph, heads=HEADS, gelu_approximation="tanh")
    weights, biases = (np.split(head.tensor(f"attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query, key, value = map(Affine, weights, biases)
    attention = Attention(query=query, key=key, value=value, mix=head.layer("attention.out_proj"))
    gathered = transformer.attend(head.tensor("probe"), tokens, attention)
    return transformer.refine(gathered, _perceptron(head, norm="layernorm"))


def _text_graph() -> bytes:
    weights = CHECKPOINT.weights().within("text_model")
    graph = Graph(np.int64, (1, TEXT_LENGTH))
    transformer = Transformer(graph=graph, heads=HEADS, gelu_approximation="tanh")
    positions = weights.tensor("embeddings.position_embedding.weight")
    table = weights.tensor("embeddings.token_embedding.weight").astype(np.float16)
    words = graph.apply("Cast", graph.apply("Gather", table, INPUT), to=TensorProto.FLOAT)
    tokens = graph.apply("Add", words, positions)
    tokens = transformer.encode(tokens, _blocks(weights), weights.layer("final_layer_norm"))
    return graph.serialised(graph.fine_linear(transformer.pick(tokens, -1), weights.layer("head")))


def _blocks(tower: Weights) -> Iterator[Block]:
    for depth in range(DEPTH):
        block = tower.within(f"encoder.layers.{depth}")
        query, key, value, mix = (block.layer(f"self_attn.{part}_proj") for part in ("q", "k", "v", "out"))
        yield Block(
            norm=block.layer("layer_norm1"),
            attention=Attention(query=query, key=key, value=value, mix=mix),
            perceptron=_perceptron(block, norm="layer_norm2"),
        )


def _perceptron(block: Weights, norm: str) -> Perceptron:
    return Perceptron(norm=block.layer(norm), expand=block.layer("mlp.fc1"), contract=block.layer("mlp.fc2"))
