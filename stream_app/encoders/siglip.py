"""SigLIP (Zhai et al., 2023): images and their descriptions in one space."""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np
from onnx import TensorProto
from PIL import Image
from tokenizers import Tokenizer

from stream_app.core.arrays import Floats
from stream_app.core.errors import SetupError
from stream_app.encoders.backbone import Backbone, Preprocessing
from stream_app.encoders.onnx.graph import INPUT, Affine, Graph
from stream_app.encoders.onnx.rotated import RotatedTransformer
from stream_app.encoders.onnx.tower import Tower
from stream_app.encoders.onnx.transformer import Attention, Block, Perceptron, Pool, Top, Transformer
from stream_app.encoders.weights import PretrainedWeights, Weights

WEIGHTS = PretrainedWeights("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")
DEPTH = 12
HEADS = 12
SIDE = 224
TEXT_LENGTH = 64
END_OF_TEXT = 1
# Marks inside a word: an apostrophe, a number's separators, and the stops of an abbreviation such as "u.s.a".
INNER_MARKS = re.compile(r"(?<=\w)['\N{RIGHT SINGLE QUOTATION MARK}](?=\w)|(?<=\d)[.,](?=\d)|(?<=\b\w)\.(?=\w\b)")


class Siglip:
    """The `Encoder` that runs SigLIP, on images and on texts."""

    name = "siglip"
    width = 768
    side = SIDE
    split = 0
    reads_text = True

    def __init__(self, cache: Path) -> None:
        self._tower = WEIGHTS.image_tower(cache, BACKBONE)
        self._reader = Reader(cache)
        self.device = self._tower.device

    def encode_image(self, image: Image.Image) -> Floats:
        return self._tower(BACKBONE.preprocessing(image))

    def encode_text(self, text: str) -> Floats:
        return self._reader(text)


class Reader:
    """The text tower behind its tokenizer. It is built now, so that no query needs the network, and opened later."""

    def __init__(self, cache: Path) -> None:
        self._graph = WEIGHTS.cached(cache, "text.onnx", text_graph)
        self._opening = Lock()
        self._vocabulary = WEIGHTS.cached(
            cache, "tokenizer.json", lambda: WEIGHTS.download("tokenizer.json").read_bytes()
        )

    def __call__(self, text: str) -> Floats:
        with self._opening:
            tokenizer, tower = self._opened
        pieces = tokenizer.encode(canonical(text), add_special_tokens=False).ids[: TEXT_LENGTH - 1]
        # The model was trained without a mask, so it needs its full padding.
        return tower(np.array([pieces + [END_OF_TEXT] * (TEXT_LENGTH - len(pieces))]))

    @cached_property
    def _opened(self) -> tuple[Tokenizer, Tower]:
        try:
            return Tokenizer.from_file(str(self._vocabulary)), Tower(self._graph)
        except SetupError:
            raise
        except Exception as error:  # The library raises nothing narrower.
            raise SetupError(f"cannot load {self._vocabulary} ({error}); delete it to have it fetched again") from error


def canonical(text: str) -> str:
    """A text in lower case and without punctuation, as the model saw texts in training.

    The reference tokenizer deletes each mark, which makes one word of "cat,dog". Here a mark between words parts them.

    >>> canonical("Cat,dog/bird; don't"), canonical("black-and-white U.S.A. 1,000")
    ('cat dog bird dont', 'black and white usa 1000')
    """
    joined = INNER_MARKS.sub("", text.lower())
    parted = (" " if each in string.punctuation or unicodedata.category(each)[0] == "P" else each for each in joined)
    return " ".join("".join(parted).split())


def _embed(transformer: Transformer, weights: Weights) -> str:
    embeddings = weights.within("vision_model.embeddings")
    patches = transformer.embed_patches(embeddings.layer("patch_embedding"))
    return transformer.graph.apply("Add", patches, embeddings.tensor("position_embedding.weight"))


def _layers(weights: Weights) -> Top:
    tower = weights.within("vision_model")
    head = weights.within("vision_model.head")
    matrices, biases = (np.split(head.tensor(f"attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query, key, value = map(Affine, matrices, biases)
    attention = Attention(query=query, key=key, value=value, mix=head.layer("attention.out_proj"))
    pool = Pool(head.tensor("probe"), attention, _perceptron(head, norm="layernorm"))
    return Top(list(_blocks(tower)), tower.layer("post_layernorm"), pool)


def text_graph() -> bytes:
    weights = WEIGHTS.weights().within("text_model")
    graph = Graph(np.int64, (1, TEXT_LENGTH))
    table = weights.tensor("embeddings.token_embedding.weight")
    rotated = RotatedTransformer(Transformer(graph=graph, heads=HEADS, gelu_approximation="tanh"), table.shape[1])
    table = (table @ rotated.basis).astype(np.float16)
    words = graph.apply("Cast", graph.apply("Gather", table, INPUT), to=TensorProto.FLOAT)
    tokens = graph.apply("Add", words, weights.tensor("embeddings.position_embedding.weight") @ rotated.basis)
    vector = rotated.last_token(tokens, _blocks(weights), weights.layer("final_layer_norm"), weights.layer("head"))
    return graph.serialised(vector)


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


BACKBONE = Backbone(
    pretrained=WEIGHTS,
    preprocessing=Preprocessing(size=SIDE, mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)),
    heads=HEADS,
    gelu_approximation="tanh",
    embed=_embed,
    layers=_layers,
)
