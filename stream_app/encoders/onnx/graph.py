"""A builder of ONNX graphs, one operator at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from stream_app.core.arrays import Floats

INPUT = "input"
ABSENT = ""  # An optional input that is left out.
OPSETS = {"": 20, "com.microsoft": 1}
IR_VERSION = 9  # Left alone, `onnx` writes its newest version, which the runtime may not read yet.
GROUP = 128


class Affine(NamedTuple):
    """A layer's parameters as PyTorch stores them: `weight` is (outputs, inputs), or (width,) in a norm."""

    weight: Floats
    bias: Floats


class Graph:
    """A function of one tensor, `INPUT`. Tensors go by name, and each method returns that of its result.

    An `exact` graph keeps its linear layers in float32, which is what a GPU runs best.
    """

    def __init__(self, dtype: DTypeLike, shape: tuple[int, ...], exact: bool = False) -> None:
        self._exact = exact
        self._input = helper.make_tensor_value_info(INPUT, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Adds `operator`, written with its domain if it has one. Arrays among `inputs` become constants."""
        domain, _, kind = operator.rpartition(".")
        names = [tensor if isinstance(tensor, str) else self._constant(tensor) for tensor in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def coarse_linear(self, rows: str | Floats, layer: Affine) -> str:
        """A linear layer in int8 with one scale for all activations: the fastest, where none stands out.

        The weights keep to 7 bits, because x86 without VNNI adds pairs of products in 16 bits, and
        2 * 255 * 127 would saturate.
        """
        if self._exact:
            return self.fine_linear(rows, layer)
        codes, scales = _quantised(layer.weight, largest=63)
        return self.apply("com.microsoft.DynamicQuantizeMatMul", rows, codes.T, scales, ABSENT, layer.bias)

    def fine_linear(self, rows: str | Floats, layer: Affine) -> str:
        """A linear layer in int8 with a scale for each group of inputs, which confines an outlier."""
        if self._exact:
            return self.apply("Add", self.apply("MatMul", rows, layer.weight.T), layer.bias)
        outputs, inputs = layer.weight.shape
        codes, scales = _quantised(layer.weight.reshape(outputs, -1, GROUP), largest=127)
        product = self.apply(
            "com.microsoft.MatMulNBits",
            rows,
            (codes.astype(np.int16) + 128).astype(np.uint8),
            scales,
            K=inputs,
            N=outputs,
            bits=8,
            block_size=GROUP,
            accuracy_level=4,  # The runtime's name for int8 activations.
        )
        return self.apply("Add", product, layer.bias)

    def serialised(self, result: str) -> bytes:
        """The ONNX file that computes `result`, flattened to a vector."""
        flatten = helper.make_node("Reshape", [result, self._constant(np.array([-1]))], ["output"])
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, ["width"])
        graph = helper.make_graph([*self._nodes, flatten], "tower", [self._input], [output], self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        file: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
        return file

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _quantised(weights: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    """Integers up to `largest`, and a scale along the last axis that turns them back into `weights`."""
    scales = np.abs(weights).max(axis=-1) / largest
    scales[scales == 0] = 1
    return np.rint(weights / scales[..., None]).astype(np.int8), scales
