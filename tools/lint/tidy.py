"""Runs clang-tidy on the library and on every source file of a CMake build folder.

clang-tidy spends most of its time in the standard library and in Catch2, so files are checked in
batches that pay for those once. Files that clash with their batch are checked again without it.
"""

import argparse
import json
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include/weft"
MOST_FILES = 32
# Each program defines its own, so a batch renames them.
ENTRY_POINTS = {"main", "LLVMFuzzerTestOneInput"}

# Shadowing and a main without a return arise from batching. The builds check both.
FLAGS = ["-std=c++20", f"-I{ROOT}/include", "-isystem/usr/include/eigen3", "-Werror"]
FLAGS += ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wno-return-type", "-ferror-limit=0"]

# What a line defines, if it starts in the first column as all at namespace scope does.
DEFINITION = re.compile(
    r"^(?:(?:struct|class|enum class) (\w+)|(?!namespace)\w[^(={;\n]*[ *&](\w+)(?:[({]| =))", re.M
)


@dataclass
class Batch:
    title: str
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def library_batches() -> list[Batch]:
    """All that users can include, and once more the code that only the other architecture sees."""
    entries = sorted([*LIBRARY.glob("*.hpp"), *LIBRARY.glob("operators/*.hpp")])
    kernels = sorted([*LIBRARY.glob("platform/**/*.hpp"), *LIBRARY.glob("kernels/**/*.hpp")])
    other = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    foreign = [*kernels, *LIBRARY.glob("gemm.hpp")]
    return [Batch("library", [], entries), Batch(other, [f"--target={other}-linux-gnu"], foreign)]


def python_batches() -> list[Batch]:
    """The extension module, which has a build of its own."""
    nanobind = (ROOT / "build/lint-tools/lib").glob("*/site-packages/nanobind/include")
    flags = [f"-isystem{folder}" for folder in (*nanobind, sysconfig.get_path("include"))]
    return [Batch("python", flags, sorted(ROOT.glob("python/src/*.cpp")))]


def source_batches(build: Path) -> list[Batch]:
    """Puts a file into the first batch of its top folder where none of its names is taken."""
    batches: list[Batch] = []
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    for file, command in sorted(commands.items()):
        if file.is_relative_to(build) or "CATCH_CONFIG_MAIN" in (text := file.read_text()):
            continue
        title = file.relative_to(ROOT).parts[0]
        names = {kind or other for kind, other in DEFINITION.findall(text)} - ENTRY_POINTS
        fitting = (
            batch
            for batch in batches
            if batch.title == title and len(batch.files) < MOST_FILES and not batch.names & names
        )
        if (batch := next(fitting, None)) is None:
            batches.append(batch := Batch(title, []))
        batch.files.append(file)
        batch.names |= names
        words = shlex.split(command.replace("-isystem ", "-isystem"))
        wanted = (word for word in words if word.startswith(("-I", "-isystem", "-D")))
        batch.flags += [word for word in wanted if word not in batch.flags]
    return batches


def named_in(finding: str, files: list[Path]) -> list[Path]:
    return [file for file in files if f"{file}:" in finding]


def find_misfits(errors: list[str], files: list[Path]) -> list[Path]:
    """For each error, the last source file that it names. None if one names no source file."""
    culprits = [named_in(error, files)[-1:] for error in errors]
    if not all(culprits):
        return []
    return [file for file in files if [file] in culprits]


def check(batch: Batch, unit: Path) -> list[str]:
    """The findings, each with its notes."""
    unit.write_text(
        "// NOLINTBEGIN\n"
        + "".join(
            "".join(f"#define {name} {name}_{number}\n" for name in ENTRY_POINTS)
            + f'#include "{file}"\n'
            + "".join(f"#undef {name}\n" for name in ENTRY_POINTS)
            for number, file in enumerate(batch.files)
        )
        + "// NOLINTEND\n"
    )
    start = time.monotonic()
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit), "--"]
    done = subprocess.run(command + FLAGS + batch.flags, capture_output=True, text=True)
    seconds = time.monotonic() - start
    print(f"clang-tidy: {batch.title}, {len(batch.files)} files, {seconds:.0f} s", flush=True)
    if done.returncode == 0:
        return []

    output = done.stdout or done.stderr or f"clang-tidy ended with status {done.returncode}\n"
    findings = re.split(r"^(?=\S+: error: )", output, flags=re.M)
    errors = [text for text in findings if "[clang-diagnostic-error]" in text]
    misfits = find_misfits(errors, batch.files)
    if not errors or len(batch.files) == 1 or batch.files[0].suffix != ".cpp":
        return findings
    if not misfits or batch.files[0] in misfits:
        middle = len(batch.files) // 2
        print(f"clang-tidy: halving that batch because of {errors[0].splitlines()[0]}")
        first = replace(batch, files=batch.files[:middle])
        return check(first, unit) + check(replace(batch, files=batch.files[middle:]), unit)
    print(f"clang-tidy: checking again, apart: {' '.join(file.name for file in misfits)}")
    kept = [text for text in findings if text not in errors and not named_in(text, misfits)]
    return kept + check(replace(batch, files=misfits), unit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern that the files' paths must hold")
    options = parser.parse_args()
    build: Path = options.build.resolve()

    batches = library_batches() + python_batches() + source_batches(build)
    for batch in batches:
        batch.files = [file for file in batch.files if re.search(options.only, str(file))]
    batches = [batch for batch in batches if batch.files]
    units = [build / f"tidy_{number}.cpp" for number in range(len(batches))]
    seen: set[str] = set()
    with ThreadPoolExecutor(options.jobs) as pool:
        for findings in pool.map(check, batches, units):
            new = {text.partition("\n")[0]: text for text in findings if text}
            print(
                "".join(text for head, text in new.items() if head not in seen), end="", flush=True
            )
            seen |= new.keys()
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
