"""ONNX's node tests: those in scope pass, and no other gives a wrong answer."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from weft_tool import check, main, shared_folder

CONFORMANCE = shared_folder() / "conformance-1.24"
MOST_EXCEPTIONS = 5


def read_exceptions() -> dict[str, str]:
    lines = Path(__file__).with_name("exceptions.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if line and not line.startswith("#"))


class OnnxCases(unittest.TestCase):
    def test_all_cases(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            archive = next(CONFORMANCE.glob("onnx-*-node.tar.xz"))
            subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
            results = check(sorted(Path(folder, "node").iterdir()))
        in_scope = set((CONFORMANCE / "in-scope.txt").read_text().split())
        missing = {name for name in in_scope if not results[name].startswith("PASS")}
        exceptions = read_exceptions()
        print(f"{len(in_scope - missing)} of the {len(in_scope)} cases in scope pass")

        wrong = {name for name, line in results.items() if line.startswith("FAIL")}
        self.assertEqual(
            [results[name] for name in sorted((missing | wrong) - exceptions.keys())], []
        )
        certain = {name for name, why in exceptions.items() if not why.startswith("on some CPUs")}
        self.assertEqual(certain - missing, set(), "these are no exceptions any more")
        self.assertLessEqual(len(exceptions), MOST_EXCEPTIONS)


main()
