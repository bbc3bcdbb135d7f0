"""The runner of a built graph, on ONNX Runtime."""

import functools
import importlib.metadata
import logging
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from stream_app.core.arrays import Floats
from stream_app.core.cores import MOST_THREADS, usable_cores
from stream_app.core.errors import SetupError

# DirectML is left out, as it cannot be called from two threads.
CPU = "CPUExecutionProvider"
GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")

logger = logging.getLogger(__name__)


class Tower:
    """A graph from one input to one vector. Any number of threads may call it at once.

    It runs on a GPU only if it is given a `sample` of its input, and the GPU gets through that.
    """

    def __init__(
        self,
        path: Path,
        output: str | None = None,
        remedy: str = "delete it to have it built again",
        sample: NDArray[Any] | None = None,
    ) -> None:
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        # Left to choose, the runtime pins a thread to each core of the host, whatever this process may use.
        options.intra_op_num_threads = min(usable_cores(), MOST_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                path, options, providers=[*(() if sample is None else gpus()), CPU]
            )
        except Exception as error:  # The runtime's errors share no base class.
            raise SetupError(f"cannot load {path} ({error}); {remedy}") from error
        inputs = self._session.get_inputs()
        outputs = [each.name for each in self._session.get_outputs()]
        if (output is None and len(outputs) > 1) or (output and output not in outputs):
            raise SetupError(f"{path} has the outputs {', '.join(outputs)}; name the one to use as `output`")
        self.signature = " and ".join(f"{each.name}, a {each.type} of {each.shape}" for each in inputs) or "no input"
        self._input = inputs[0].name if inputs else ""
        self._output = output or outputs[0]
        if sample is not None and self.device != "CPU":
            try:
                self._session.disable_fallback()
                self(sample)
            except Exception as error:
                logger.warning("The GPU fails, so the CPU is used: %s", str(error).partition("\n")[0][:300])
                self._session.set_providers([CPU])

    @property
    def device(self) -> str:
        """The device that the graph runs on. A GPU that is offered may fail to start, and leave it on the CPU."""
        return str(self._session.get_providers()[0]).removesuffix("ExecutionProvider")

    def __call__(self, values: NDArray[Any]) -> Floats:
        vector: Floats = self._session.run([self._output], {self._input: values})[0]
        return vector


@functools.cache
def gpus() -> list[str]:
    offered = [provider for provider in GPUS if provider in _runtime().get_available_providers()]
    if "CUDAExecutionProvider" in offered:
        _runtime().preload_dlls()  # It finds the CUDA and cuDNN that pip has installed.
    elif list(importlib.metadata.distributions(name="onnxruntime-gpu")):
        logger.warning(
            "onnxruntime has overwritten onnxruntime-gpu; run `pip install --force-reinstall --no-deps` on that"
        )
    return offered


def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # The runtime reads it on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Older Windows builds know only this switch.
    return onnxruntime
