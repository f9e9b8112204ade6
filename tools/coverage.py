"""Says how many lines of include/ ran in the tests of a `coverage` build, and fails under 90%.

A line counts if any program compiled it for this architecture, and is covered if any program ran
it, in any instantiation.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"
LEAST_PERCENT = 90
FILES_SHOWN = 20


def read_lines(build: Path) -> dict[Path, dict[int, bool]]:
    """For each file, whether each of its lines ran."""
    profile = build / "profiles/all.profdata"
    raw = sorted(profile.parent.glob("*.profraw"))
    subprocess.run(["llvm-profdata-19", "merge", "--sparse", "-o", profile, *raw], check=True)
    files: dict[Path, dict[int, bool]] = defaultdict(dict)
    # One by one: of an inline function in several programs, llvm-cov would keep only the first.
    for program in sorted(path for path in build.glob("bin/*") if os.access(path, os.X_OK)):
        options = ["--format=lcov", "--skip-functions", "--skip-branches", "--instr-profile"]
        command: list[str | Path] = ["llvm-cov-19", "export", *options, profile, program, INCLUDE]
        for record in subprocess.check_output(command, text=True).splitlines():
            kind, _, value = record.partition(":")
            if kind == "SF":
                lines = files[Path(value).resolve()]
            elif kind == "DA":
                number, count = map(int, value.split(","))
                lines[number] = lines.get(number, False) or count > 0
    return {file: lines for file, lines in files.items() if lines and file.is_relative_to(INCLUDE)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build: Path = parser.parse_args().build
    files = read_lines(build)
    missed = {file: sorted(n for n, ran in files[file].items() if not ran) for file in files}
    listing = build / "missed_lines.txt"
    listing.write_text("".join(f"{file}:{n}\n" for file in sorted(files) for n in missed[file]))

    print("missed   lines  file")
    for file in sorted(files, key=lambda file: -len(missed[file]))[:FILES_SHOWN]:
        print(f"{len(missed[file]):6}  {len(files[file]):6}  {file.relative_to(INCLUDE)}")
    total = sum(map(len, files.values()))
    covered = total - sum(map(len, missed.values()))
    print(f"{covered} of {total} lines ran: {covered / total:.1%}. The others are in {listing}.")
    if 100 * covered >= LEAST_PERCENT * total:
        return 0
    print(f"coverage: at least {LEAST_PERCENT}% must run", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
