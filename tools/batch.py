"""Joins source files into one, a batch, so that the compiler reads their headers only once.

A test file spends most of its compile time on Catch2, the standard library and Weft's headers. A
plain unity build shares that time, but fails as soon as two files have the same local name. So
this copies each file's text into a namespace of its own, `file_N`:

    namespace weft::test {      becomes    namespace weft::test::file_3 {
    code outside a namespace    goes into  namespace file_3 { ... }

The new namespace lies inside the old one, so every name is found as before. Three things stay where
they are: preprocessor includes, helper files, and a top-level namespace block that has neither an
unnamed namespace nor a test case, since other code may refer to its names.

Top-level blocks are recognized by the lines that clang-format puts at their start and end.
`#line` makes the compiler's messages and Catch2's reports name the original files.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

NAMESPACE_BLOCK = re.compile(r"^namespace ([\w:]+) \{\n(.*?)^\}  // namespace \1\n", re.M | re.S)
HAS_LOCAL_NAMES = re.compile(r"^(namespace \{|\w*TEST_CASE\w*\()", re.M)
QUOTED_INCLUDE = re.compile(r'^#include "(.*?)"', re.M)
MACRO = re.compile(r"^#define (\w+)", re.M)
TEST_CASE_NAME = re.compile(r'^(\w*TEST_CASE\w*\(\s*)"', re.M)
MAIN_UP_TO_ITS_END = re.compile(r"^(int main\(.*?^)\}", re.M | re.S)

DISPATCH = """#include <string_view>
int run(int (*program)(int, char**), int argc, char** argv) { return program(argc, argv); }
int run(int (*program)(), int, char**) { return program(); }
int main(int argc, char** argv) {
"""


def text_of(file: Path) -> str:
    """The file's text, with the full path of each header that it includes from its own folder."""

    def resolve(include: re.Match[str]) -> str:
        header = file.parent / include[1]
        return f'#include "{header}"' if header.exists() else include[0]

    return QUOTED_INCLUDE.sub(resolve, file.read_text())


def isolated(text: str, scope: str) -> str:
    """`text` with its local names in the namespace `scope`, and each line at its old number."""
    enter = f"namespace {scope} {{"

    def line_marker(position: int) -> str:
        line = text.count("\n", 0, position) + 1
        return f"#line {line}\n"

    def step_out(match: re.Match[str]) -> str:
        kept = match[0]
        if match[1] and HAS_LOCAL_NAMES.search(match[2]):
            kept = f"namespace {match[1]}::{scope} {{ using namespace ::{scope};\n{match[2]}}}\n"
        return f"}}\n{line_marker(match.start())}{kept}{enter}\n{line_marker(match.end())}"

    either = re.compile(f"{NAMESPACE_BLOCK.pattern}|^#include [^\n]*\n", re.M | re.S)
    undefine = "".join(f"#undef {name}\n" for name in MACRO.findall(text))
    return f"{enter}\n#line 1\n{either.sub(step_out, text)}}}\n{undefine}"


def batch_of_tests(files: list[Path]) -> Iterator[str]:
    """The tests, and then their helpers, whose local names the tests thus never see."""
    tests = [file for file in files if file.name.endswith("_test.cpp")]
    for number, file in enumerate(tests):
        # Catch2 refuses two test cases of one name, and each folder chooses its names alone.
        text = TEST_CASE_NAME.sub(rf'\1"{file.parent.name}: " "', text_of(file))
        yield f'#line 1 "{file}"\n{isolated(text, f"file_{number}")}'
    yield from (f'#include "{file}"\n' for file in files if file not in tests)


def batch_of_programs(files: list[Path]) -> Iterator[str]:
    """The programs, and a `main` that runs the one that its first argument names."""
    for number, file in enumerate(files):
        # The operator library has compiled `standard_operators`, and returns it by this name.
        text = text_of(file).replace("standard_operators()", "linked_operators()")
        text = text.replace("weft/operators.hpp", "weft/linked_operators.hpp")
        # Only the real `main` may end without a `return`.
        text = MAIN_UP_TO_ITS_END.sub(r"\1return 0; }", text)
        yield f'#line 1 "{file}"\n{isolated(text, f"file_{number}")}'
    yield DISPATCH
    for number, file in enumerate(files):
        yield f'  if (argc > 1 && std::string_view(argv[1]) == "{file.stem}")\n'
        yield f"    return run(file_{number}::main, argc - 1, argv + 1);\n"
    yield "  return 2;\n}\n"


def main() -> None:
    kinds = {"tests": batch_of_tests, "programs": batch_of_programs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("output", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    options.output.write_text("".join(kinds[options.kind](options.files)))


if __name__ == "__main__":
    main()
