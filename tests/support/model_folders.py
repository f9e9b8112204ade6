"""Writes seeded models into folders of the ONNX test layout, and has `weft check` run them.

Each runs with the best kernels on two threads, and with the portable ones on one. A refusal counts
as a failure.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

# Writes the model of that case and seed into a folder. It raises an error if the judge refuses it.
WriteModel = Callable[[str, int, Path], None]


def save_data(
    folder: Path, inputs: Iterable[np.ndarray], outputs: Iterable[np.ndarray], error: float
) -> None:
    data = folder / "test_data_set_0"
    shutil.rmtree(folder, ignore_errors=True)
    data.mkdir(parents=True)
    for role, arrays in (("input", inputs), ("output", outputs)):
        for number, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"{role}_{number}.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 0, "atol": error}))


def write_case(name: str, seeds: range, root: Path, write_model: WriteModel) -> list[Path]:
    """Returns the folders of the models that the judge runs, and fails if those are few."""
    folders = []
    refusal = ""
    for seed in seeds:
        try:
            write_model(name, seed, root / f"{name}.{seed}")
            folders.append(root / f"{name}.{seed}")
        except Exception as error:  # The judges have no common type for a refusal.
            refusal = repr(error)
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


def compare_all(description: str, cases: Iterable[str], write_model: WriteModel) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("command", nargs="*", help="starts the tool; without it, only writes")
    parser.add_argument("--only", default="", help="only the cases whose name holds this")
    parser.add_argument("--count", type=int, default=25, help="models for each case")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--out", type=Path, help="keeps the models in this folder")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    seeds = range(options.seed, options.seed + options.count)
    models, found = 0, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(lambda name: options.only in name, cases):
            folders = write_case(name, seeds, options.out or Path(scratch), write_model)
            models += len(folders)
            if options.command and folders:
                found += failures(options.command, folders, 2, "")
                found += failures(options.command, folders, 1, "portable")
    print(*found, f"{models} models, {len(found)} failures", sep="\n")
    return 1 if found or models == 0 else 0
