"""A pretrained image transformer, in parts that fine-tuning can take apart and put together again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stream_app.encoders.onnx.graph import Graph
from stream_app.encoders.onnx.transformer import Top, Transformer
from stream_app.encoders.preprocessing import Preprocessing
from stream_app.encoders.weights import PretrainedWeights, Weights


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """A pretrained model's parts. `embed` turns the input into tokens, and `layers` is all that comes after."""

    pretrained: PretrainedWeights
    preprocessing: Preprocessing
    heads: int
    gelu_approximation: Literal["none", "tanh"]
    embed: Callable[[Transformer, Weights], str]
    layers: Callable[[Weights], Top]

    def graph(self, exact: bool = False) -> bytes:
        transformer, tokens, top = self.lower_part(0, exact)
        return transformer.graph.serialised(transformer.finish(tokens, top))

    def lower_part(self, depth: int, exact: bool = False) -> tuple[Transformer, str, Top]:
        """A graph as far as the tokens after `depth` blocks, and the layers that are left. -1 leaves one block."""
        weights = self.pretrained.weights()
        size = self.preprocessing.size
        graph = Graph(np.float32, (size, size, 3), exact)
        top = self.layers(weights)
        transformer = Transformer(
            graph=graph, heads=self.heads, gelu_approximation=self.gelu_approximation, coarse=True
        )
        tokens = transformer.through(self.embed(transformer, weights), top.blocks[:depth])
        return transformer, tokens, top._replace(blocks=top.blocks[depth:])
