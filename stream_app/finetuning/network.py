"""The network that is fine-tuned, and its export as an encoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import torch
from msgspec.structs import asdict
from torch import Tensor, nn
from torch.nn import functional

from stream_app.core.disk import write_atomically
from stream_app.encoders.backbone import Backbone
from stream_app.encoders.custom import MANIFEST, Manifest
from stream_app.encoders.onnx.transformer import NORM_EPSILON, Top


class Network(nn.Module):
    """The trainable layers: from the frozen layers' tokens, (images, tokens, width), to a vector for each image."""

    def __init__(self, backbone: Backbone, top: Top) -> None:
        super().__init__()
        self._backbone = backbone
        self.weights = nn.ParameterList()
        self._top = _mapped(top, self._parameter)

    def forward(self, tokens: Tensor) -> Tensor:
        blocks, norm, pool = self._top
        for block in blocks:
            normed = self._norm(tokens, block.norm)
            # Without a pool only the first token is read, so the last block need not work out the others.
            asking = slice(1) if block is blocks[-1] and not pool else slice(None)
            tokens = tokens[:, asking] + self._attend(normed[:, asking], normed, block.attention)
            tokens = self._refine(tokens, block.perceptron)
        tokens = self._norm(tokens, norm)
        if pool:
            gathered = self._attend(pool.query.expand(len(tokens), -1, -1), tokens, pool.attention)
            tokens = self._refine(gathered, pool.perceptron)
        return tokens[:, 0]

    def top(self) -> Top:
        top: Top = _mapped(self._top, lambda weight: weight.detach().cpu().numpy().copy())
        return top

    def _parameter(self, array: Any) -> nn.Parameter:
        parameter = nn.Parameter(torch.tensor(array))
        self.weights.append(parameter)
        return parameter

    def _attend(self, askers: Tensor, tokens: Tensor, attention: Any) -> Tensor:
        query, key, value = (
            functional.linear(rows, *layer).unflatten(-1, (self._backbone.heads, -1)).transpose(1, 2)
            for rows, layer in ((askers, attention.query), (tokens, attention.key), (tokens, attention.value))
        )
        gathered = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return functional.linear(gathered, *attention.mix)

    def _refine(self, tokens: Tensor, perceptron: Any) -> Tensor:
        hidden = functional.linear(self._norm(tokens, perceptron.norm), *perceptron.expand)
        hidden = functional.gelu(hidden, approximate=self._backbone.gelu_approximation)
        return tokens + functional.linear(hidden, *perceptron.contract)

    def _norm(self, tokens: Tensor, layer: Any) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *layer, eps=NORM_EPSILON)


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The same nest of lists and named tuples, with each array changed."""
    if isinstance(tree, tuple):
        return type(tree)(*(_mapped(branch, change) for branch in tree))
    if isinstance(tree, list):
        return [_mapped(branch, change) for branch in tree]
    return None if tree is None else change(tree)


def export(folder: Path, base: Literal["siglip", "dinov2"], backbone: Backbone, tuned: Top) -> None:
    """The frozen layers run once. Above them the original layers give search its vector, and the tuned ones taste's."""
    transformer, tokens, original = backbone.lower_part(-len(tuned.blocks))
    both = transformer.graph.apply("Concat", *(transformer.finish(tokens, top) for top in (original, tuned)), axis=-1)
    manifest = Manifest(**asdict(backbone.preprocessing), layout="HWC", base=base)
    write_atomically(folder / manifest.model, transformer.graph.serialised(both))
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
