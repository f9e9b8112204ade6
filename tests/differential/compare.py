"""Compares Weft with ONNX Runtime on small seeded models, which the files `*_cases.py` describe.

Run it through run.sh. tests/support/model_folders.py has its arguments.
"""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from draft import CASES, Array, Draft, type_number
from model_folders import compare_all, save_data
from onnx import helper
from onnx.reference import ReferenceEvaluator

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

onnxruntime.set_default_logger_severity(4)

# Weft computes float16 in float32 and rounds once, and the judges may round at each step.
HALF_TOLERANCE = 4e-3


def expected_outputs(draft: Draft, model: onnx.ModelProto) -> list[Array]:
    if draft.expected is not None:
        return draft.expected
    session: Any
    if draft.judge == "reference":
        session = ReferenceEvaluator(model)
    else:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # Without this, its 8-bit products saturate on CPUs that have no VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, enable_fallback=0
        )
    return [np.asarray(output) for output in session.run(None, draft.inputs)]


def allowed_error(draft: Draft, outputs: list[Array]) -> float:
    errors = [float(draft.codes_off)]
    for output in outputs:
        if output.dtype.kind == "f":
            share = max(draft.tolerance, HALF_TOLERANCE if output.dtype == np.float16 else 0)
            errors.append(share * float(np.abs(output[np.isfinite(output)]).max(initial=1e-3)))
    return max(errors)


def write_model(name: str, seed: int, folder: Path) -> None:
    draft = Draft(f"{name}.{seed}")
    model = draft.model(CASES[name](draft))
    outputs = expected_outputs(draft, model)
    for info, output in zip(model.graph.output, outputs, strict=True):
        info.CopyFrom(helper.make_tensor_value_info(info.name, type_number(output.dtype), None))
    save_data(folder, draft.inputs.values(), outputs, allowed_error(draft, outputs))
    onnx.save(model, folder / "model.onnx")


if __name__ == "__main__":
    for file in sorted(Path(__file__).parent.glob("*_cases.py")):
        importlib.import_module(file.stem)
    sys.exit(compare_all(__doc__, CASES, write_model))
