"""Writes a few models of each case in tests/tflite into the folder that is named."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "support"), str(TESTS / "tflite")]

from sketch import Sketch, load_cases  # noqa: E402

for name in load_cases():
    for seed in range(6):
        Path(sys.argv[1], f"{name}.{seed}").write_bytes(Sketch(name, seed).write())
