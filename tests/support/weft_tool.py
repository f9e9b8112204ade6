"""Runs the `weft` tool for a test script, whose arguments are the command that starts it."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

COMMAND = sys.argv[1:]
IS_EMULATED = len(COMMAND) > 1


def weft(*arguments: str | Path, isa: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        errors="backslashreplace",
        env=os.environ | ({"WEFT_ISA": isa} if isa else {}),
    )


def check(folders: list[Path], *options: str, isa: str = "") -> dict[str, str]:
    """The line that `weft check` prints for each folder, by the folder's name."""
    done = weft("check", *options, *folders, isa=isa)
    lines = done.stdout.splitlines()
    if not folders or len(lines) != len(folders) + 1 or done.returncode not in (0, 1, 2):
        raise AssertionError(f"status {done.returncode} after {lines[-1:]}\n{done.stderr[-4000:]}")
    return {folder.name: line for folder, line in zip(folders, lines, strict=False)}


def shared_folder() -> Path:
    """The folder of real models and conformance cases. Without one, the script is skipped."""
    if not os.environ.get("WEFT_SHARED"):
        print("Skipped: WEFT_SHARED does not name a folder with models/ and conformance/.")
        sys.exit(77)
    return Path(os.environ["WEFT_SHARED"])


def main() -> None:
    unittest.TestCase.maxDiff = None
    unittest.main(argv=sys.argv[:1])
