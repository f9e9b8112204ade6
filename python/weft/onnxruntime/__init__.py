"""ONNX Runtime's Python interface on Weft, for programs and packages that were written for it.

    import weft.onnxruntime
    weft.onnxruntime.install(priorities={"*silero*": "high", "*.onnx": "low"})

From then on `import onnxruntime` gives this module, and all its sessions share Weft's default
executor. Settings that only tune ONNX Runtime are accepted and have no effect. What would change a
result and cannot be honoured raises `NotImplemented`.
"""

import importlib.machinery
import sys
import types
import warnings
from collections.abc import Mapping

from weft import Priority
from weft.onnxruntime import _errors, _priorities
from weft.onnxruntime._binding import IOBinding, OrtValue
from weft.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from weft.onnxruntime._priorities import priority
from weft.onnxruntime._session import PROVIDER, InferenceSession, ModelMetadata, NodeArg, set_seed

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "priority",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

# The release whose interface this follows. Packages compare it with the least that they need.
__version__ = "1.32.0"


def get_version_string() -> str:
    return __version__


def get_device() -> str:
    return "CPU"


def get_available_providers() -> list[str]:
    return [PROVIDER]


def _without_effect(*_arguments: object, **_named: object) -> None:
    """Weft has no log, sends no telemetry and loads no libraries."""


get_all_providers = get_available_providers
set_default_logger_severity = set_default_logger_verbosity = _without_effect
disable_telemetry_events = enable_telemetry_events = preload_dlls = _without_effect


def install(priorities: Mapping[str, Priority] | None = None) -> None:
    """Makes `import onnxruntime` give this module. Call it before importing what uses that.

    Args:
        priorities: By patterns of a model's path, as `fnmatch` reads them. The first match counts.
    """
    _priorities.set_patterns(priorities or {})
    this = sys.modules[__name__]
    if sys.modules.get("onnxruntime") not in (None, this):
        warnings.warn(
            "ONNX Runtime is already imported, and the modules that have imported it keep it",
            stacklevel=2,
        )
    sys.modules["onnxruntime"] = this

    # Packages import the exceptions, and some classes, from where ONNX Runtime defines them.
    names = {name: getattr(this, name) for name in __all__} | _errors.BY_NAME
    for path in (
        "capi",
        "capi.onnxruntime_pybind11_state",
        "capi._pybind_state",
        "capi.onnxruntime_inference_collection",
    ):
        module = types.ModuleType(f"onnxruntime.{path}")
        module.__spec__ = importlib.machinery.ModuleSpec(module.__name__, None)
        vars(module).update(names, __path__=[])
        parent, _, name = module.__name__.rpartition(".")
        sys.modules[module.__name__] = module
        setattr(sys.modules[parent], name, module)
