"""Running a built graph on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from stream_app.arrays import Floats
from stream_app.errors import SetupError
from stream_app.images.graph import INPUT

MOST_THREADS = 8


class Tower:
    """A graph from one input to one vector. Any number of threads may call it at once."""

    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # The runtime reads it on import.
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Older Windows builds know only this switch.
        options = onnxruntime.SessionOptions()
        # Left to choose, the runtime pins a thread to each core of the host, whatever this process may use.
        options.intra_op_num_threads = min(_usable_cores(), MOST_THREADS)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # The runtime's errors share no base class.
            raise SetupError(f"cannot load {path} ({error}); delete it to have it built again") from error

    def __call__(self, values: NDArray[Any]) -> Floats:
        vector: Floats = self._session.run(None, {INPUT: values})[0]
        return vector


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
