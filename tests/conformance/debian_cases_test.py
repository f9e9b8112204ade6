"""The older ONNX tests of Debian's libonnx-testdata each pass or are refused as unsupported."""

import sys
import unittest
from pathlib import Path

from weft_tool import check, main

DATA = Path("/usr/share/libonnx-testdata/data")
LEAST_PASSED = 869
# ONNX has since changed the expected values of these, and Weft gives the newer ones.
OUTDATED = {
    "test_dft_inverse",
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}


class DebianCases(unittest.TestCase):
    def test_all_cases(self) -> None:
        lines = [
            line
            for suite in ("node", "pytorch-converted", "pytorch-operator", "simple")
            for line in check(
                sorted(f for f in (DATA / suite).iterdir() if f.name not in OUTDATED)
            ).values()
        ]
        passed = sum(line.startswith("PASS") for line in lines)
        print(f"{passed} of {len(lines)} cases pass")
        self.assertEqual([line for line in lines if line.startswith("FAIL")], [])
        self.assertGreaterEqual(passed, LEAST_PASSED)


if not DATA.is_dir():
    print("Skipped: libonnx-testdata is not installed.")
    sys.exit(77)
main()
