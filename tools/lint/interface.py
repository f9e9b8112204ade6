"""Checks that the tests of the interface mention each name that the reference lists.

A public name that changes then breaks a test, and one that is added by accident is noticed.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
# The second has the names that compile the operator library.
TESTS = ["tests/interface/*.cpp", "tests/packaging/everything.cpp"]


def public_names(tag_file: Path) -> Iterator[str]:
    for compound in ElementTree.parse(tag_file).getroot():
        scope = compound.findtext("name", "")
        if compound.get("kind") not in {"namespace", "class", "struct", "concept"}:
            continue
        yield scope
        for value in compound.iter("enumvalue"):
            yield f"{scope}::{value.text}"
        for member in compound.iter("member"):
            name = member.findtext("name", "")
            is_internal = "detail::" in member.findtext("type", "") and member.get("protection")
            if member.get("kind") != "friend" and not is_internal and re.fullmatch(r"\w+", name):
                yield f"{scope}::{name}"


def main() -> str | None:
    code = "".join(file.read_text() for glob in TESTS for file in ROOT.glob(glob))
    words = set(re.findall(r"\w+", re.sub(r'//.*|"[^"\n]*"', "", code)))
    names = set(public_names(Path(sys.argv[1])))
    if not names:
        return f"{sys.argv[1]} lists no name"
    unused = sorted(name for name in names if name.rpartition("::")[2] not in words)
    return "\n".join(f"{name} is public, but tests/interface lacks it" for name in unused) or None


if __name__ == "__main__":
    sys.exit(main())
