"""Checks that each C++ and CMake snippet of the manual is taken from one file that is compiled.

Layout does not count, and the file may have other code between the snippet's paragraphs.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {
    "cpp": ["include/**/*.hpp", "examples/**/*.cpp", "tests/manual/*.cpp"],
    "cmake": ["tests/packaging/*/CMakeLists.txt"],
}
SNIPPET = re.compile(r"^ *```(cpp|cmake)\n(.*?)^ *```", re.M | re.S)


def squeezed(code: str) -> str:
    return "".join(code.split())


def strays() -> Iterator[str]:
    sources = {
        language: [squeezed(file.read_text()) for glob in globs for file in ROOT.glob(glob)]
        for language, globs in SOURCES.items()
    }
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = page.read_text()
        for snippet in SNIPPET.finditer(text):
            parts = [squeezed(part) for part in snippet[2].split("\n\n")]
            if not any(all(part in code for part in parts) for code in sources[snippet[1]]):
                line = text.count("\n", 0, snippet.start()) + 1
                places = ", ".join(SOURCES[snippet[1]])
                yield f"{page.relative_to(ROOT)}:{line}: this snippet is in none of {places}"


if __name__ == "__main__":
    sys.exit("\n".join(strays()) or None)
