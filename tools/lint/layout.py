"""Checks that the folders of include/weft show which headers are public.

A name is public if it is declared in the namespace `weft` and outside every `detail` namespace. The
rules are:

- A header outside a detail/ folder declares a public name, or forwards to one: it only includes
  other headers, and one of those leads to a public name.
- A header inside a detail/ folder, or in one of the wholly internal folders, declares none.
- Each public name of release 1 is still reached through the header that declared it then.

Declarations are recognized by their lines, which clang-format starts in the first column.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include/weft"
RELEASED = ROOT / "tests/interface/release_1_headers.txt"

INTERNAL_FOLDERS = ("kernels/", "lowering/", "passes/", "memory/", "compute/")
PUBLIC_PARTS_OF_THEM = ("compute/gemm/", "kernels/activation.hpp")
# Release 1's own tests of the interface include it.
KEPT_INTERNAL_PATH = "platform/descriptor.hpp"

INCLUDE = re.compile(r'^#include "weft/(.*?)"', re.M)
NAMESPACE_START = re.compile(r"(?:inline )?namespace ([\w:]*) ?\{")
NAMESPACE_END = re.compile(r"\}  // namespace")
# clang-format puts no comment after a namespace of one line.
SHORT_NAMESPACE_END = re.compile(r"^(namespace .*\{\n.*\n\})$", re.M)
ATTRIBUTE = re.compile(r"\[\[.*?\]\] |alignas\(.*?\) |decltype\(auto\) ")
# Forward declarations, and definitions under a qualified name, belong to another declaration.
DECLARATION = re.compile(
    r"(?:class|struct|enum class|enum) (\w+)(?: final)?(?: \{| :)"
    r"|(?:using|concept) (\w+) ="
    r"|using [\w:]+::(\w+);"
    r"|(?!template|requires|static_assert|using|class|struct)\w[^(={]*[ &*]"
    r"(\w+|operator[^\w (]+)(?:\(| =|\{)"
)
VERSION_MACRO = re.compile(r"^#define (WEFT_VERSION\w*)", re.M)


@cache
def public_names(header: Path) -> frozenset[str]:
    text = header.read_text()
    names = set(VERSION_MACRO.findall(text))
    scopes: list[str] = []
    for line in SHORT_NAMESPACE_END.sub(r"\1  // namespace", text).splitlines():
        if start := NAMESPACE_START.fullmatch(line):
            scopes.append(start[1])
        elif NAMESPACE_END.match(line):
            scopes.pop()
        elif (path := "::".join(scopes).split("::"))[0] == "weft" and "detail" not in path:
            declaration = DECLARATION.match(ATTRIBUTE.sub("", line))
            names |= set(filter(None, declaration.groups() if declaration else ()))
    return frozenset(names)


@cache
def reached_names(header: Path) -> frozenset[str]:
    """The public names of the header and of all that it includes."""
    included = (LIBRARY / path for path in INCLUDE.findall(header.read_text()))
    return public_names(header).union(*map(reached_names, included))


def is_internal(path: str) -> bool:
    if "detail" in Path(path).parts:
        return True
    return path.startswith(INTERNAL_FOLDERS) and not path.startswith(PUBLIC_PARTS_OF_THEM)


def only_includes(header: Path) -> bool:
    return all(line.startswith(("#", "//")) for line in header.read_text().splitlines() if line)


def misplaced_headers() -> Iterator[str]:
    for header in sorted([*LIBRARY.rglob("*.hpp"), *LIBRARY.rglob("*.inl")]):
        path = str(header.relative_to(LIBRARY))
        names = public_names(header)
        if is_internal(path):
            if names:
                yield f"weft/{path} is internal, but declares the public {', '.join(sorted(names))}"
        elif (
            path != KEPT_INTERNAL_PATH
            and not names
            and not (only_includes(header) and reached_names(header))
        ):
            yield f"weft/{path} declares no public name; move it into a detail/ folder"


def broken_promises() -> Iterator[str]:
    for line in RELEASED.read_text().splitlines():
        if line.startswith("#"):
            continue
        path, *names = line.split()
        if not (header := LIBRARY.parent / path).exists():
            yield f"{path} was public in release 1; leave a header there that forwards"
        elif lost := set(names) - reached_names(header):
            yield f"{path} gave {', '.join(sorted(lost))} in release 1, and no longer does"


if __name__ == "__main__":
    sys.exit("\n".join([*misplaced_headers(), *broken_promises()]) or None)
