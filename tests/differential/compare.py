"""Compares Weft with ONNX Runtime on small seeded models, which the files `*_cases.py` describe.

Each model is saved with its expected outputs in the ONNX test layout, and `weft check` runs it with
the best kernels on two threads and with the portable ones on one. A refusal counts as a failure.
"""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from draft import CASES, Array, Draft, type_number
from onnx import helper, numpy_helper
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


def save(folder: Path, draft: Draft, model: onnx.ModelProto, outputs: list[Array]) -> None:
    for info, output in zip(model.graph.output, outputs, strict=True):
        info.CopyFrom(helper.make_tensor_value_info(info.name, type_number(output.dtype), None))
    data = folder / "test_data_set_0"
    shutil.rmtree(folder, ignore_errors=True)
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for role, arrays in (("input", list(draft.inputs.values())), ("output", outputs)):
        for number, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"{role}_{number}.pb")
    tolerance = {"rtol": 0, "atol": allowed_error(draft, outputs)}
    (folder / "data.json").write_text(json.dumps(tolerance))


def write_case(name: str, seeds: range, root: Path) -> list[Path]:
    """Returns the folders of the models that the judge runs, and fails if those are few."""
    folders = []
    refusal = ""
    for seed in seeds:
        draft = Draft(f"{name}.{seed}")
        model = draft.model(CASES[name](draft))
        try:
            outputs = expected_outputs(draft, model)
        except Exception as error:  # The judges have no common type for a refusal.
            refusal = str(error)
            continue
        folders.append(root / f"{name}.{seed}")
        save(folders[-1], draft, model, outputs)
    if len(seeds) >= 10 and len(folders) < len(seeds) / 4:
        sys.exit(f"{name}: the judge runs only {len(folders)} of {len(seeds)} models: {refusal}")
    return folders


def failures(command: list[str], folders: list[Path], threads: int, isa: str) -> list[str]:
    done = subprocess.run(
        [*command, "check", "--threads", str(threads), *folders],
        capture_output=True,
        text=True,
        errors="backslashreplace",
        env=os.environ | ({"WEFT_ISA": isa} if isa else {}),
    )
    lines = done.stdout.splitlines()
    found = [line for line in lines[: len(folders)] if not line.startswith("PASS")]
    if len(lines) <= len(folders) or done.returncode not in (0, 1, 2):
        last = folders[min(len(lines), len(folders) - 1)].name
        found.append(f"status {done.returncode} in {last}\n{done.stderr[-4000:]}")
    return [f"{isa or 'best'}: {line}" for line in found]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="*", help="starts the tool; without it, only writes")
    parser.add_argument("--only", default="", help="only the cases whose name holds this")
    parser.add_argument("--count", type=int, default=25, help="models for each case")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--out", type=Path, help="keeps the models in this folder")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for file in sorted(Path(__file__).parent.glob("*_cases.py")):
        importlib.import_module(file.stem)

    seeds = range(options.seed, options.seed + options.count)
    models, found = 0, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(lambda name: options.only in name, CASES):
            folders = write_case(name, seeds, options.out or Path(scratch))
            models += len(folders)
            if options.command and folders:
                found += failures(options.command, folders, 2, "")
                found += failures(options.command, folders, 1, "portable")
    print(*found, f"{models} models, {len(found)} failures", sep="\n")
    return 1 if found or models == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
