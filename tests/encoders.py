"""Tiny ONNX image models, each in a folder with its manifest."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MANIFEST = {"size": 8, "mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]}


def weights(seed=0, width=12):
    return np.random.default_rng(seed).standard_normal((3 * 8 * 8, width)).astype(np.float32)


def linear_encoder(folder, matrix=None, outputs=("vector",), **manifest):
    """The model multiplies its flattened input, (1, 3, 8, 8), by `matrix`. It can also give the input as `grid`."""
    nodes = [
        helper.make_node("Identity", ["pixels"], ["grid"]),
        helper.make_node("Flatten", ["pixels"], ["flat"]),
        helper.make_node("MatMul", ["flat", "matrix"], ["vector"]),
    ]
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, 8, 8])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(weights() if matrix is None else matrix, "matrix")],
    )
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "encoder.json").write_text(json.dumps(MANIFEST | manifest))
    return folder
