"""Checks that each folder of include/weft includes only itself and folders on lower floors."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FLOORS = [
    ["core"],
    ["platform"],
    ["sync", "kernels", "graph"],
    ["sched", "onnx", "tflite"],
    ["compute", "async", "plan", "memory"],
    ["lowering", "burst"],
    ["passes"],
    ["runtime"],
    ["serve", "interop", "operators", "generate"],
    [""],  # The entry headers.
]
FLOOR_OF = {folder: floor for floor, folders in enumerate(FLOORS) for folder in folders}

# A kernel's body is included through a macro that holds its path.
INCLUDE = re.compile(r'\s*#\s*(?:include|define \w+)\s*["<]weft/([^">]+)[">]')


def folder_of(header: Path) -> str:
    return header.parts[0] if len(header.parts) > 1 else ""


def complaints(root: Path) -> Iterator[str]:
    for file in sorted(path for path in root.rglob("*") if path.is_file()):
        folder = folder_of(file.relative_to(root))
        if folder not in FLOOR_OF:
            yield f"{file}: the folder {folder} has no floor; give it one in {__file__}"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)) or match[1] == "version.hpp":
                continue
            other = folder_of(Path(match[1]))
            if other != folder and FLOOR_OF.get(other, len(FLOORS)) >= FLOOR_OF[folder]:
                yield f"{file}:{number}: {folder}/ may not include weft/{match[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(complaints(Path("include/weft"))) or 0)
