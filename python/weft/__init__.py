"""Runs neural networks of different urgency on a few CPU cores.

    wake_word = weft.Model("wake.onnx", priority="high")
    detector = weft.Model("detector.tflite", priority="low")

    boxes = detector.submit(frame)       # It runs in the background ...
    (score,) = wake_word.run(audio)      # ... and gives way to this within microseconds.

`weft.onnxruntime` does the same for programs that were written for ONNX Runtime.
"""

from weft._core import version as __version__
from weft._descriptions import Description, Quantization, ValueInfo
from weft._errors import (
    CancelledError,
    Error,
    InvalidError,
    LimitError,
    RejectedError,
    TimedOutError,
    UnsupportedError,
)
from weft._executor import (
    Cancellation,
    Executor,
    Priority,
    Stats,
    Times,
    default_executor,
    set_default_executor,
)
from weft._futures import Future
from weft._generation import Decoder, Generator
from weft._model import Model, Stream

__all__ = [
    "Cancellation",
    "CancelledError",
    "Decoder",
    "Description",
    "Error",
    "Executor",
    "Future",
    "Generator",
    "InvalidError",
    "LimitError",
    "Model",
    "Priority",
    "Quantization",
    "RejectedError",
    "Stats",
    "Stream",
    "TimedOutError",
    "Times",
    "UnsupportedError",
    "ValueInfo",
    "__version__",
    "default_executor",
    "set_default_executor",
]
