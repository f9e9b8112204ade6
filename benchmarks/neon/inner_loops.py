#!/usr/bin/env python3
"""Estimates the speed of the NEON GEMM kernels with llvm-mca, and fails if one of them spills.

It reads the inner loops as g++ and clang emit them at -O2. The peak is llvm-mca's figure for the
loop's multiplications alone. These are static estimates, which ignore caches: nothing is timed.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILERS = {
    "g++": ["aarch64-linux-gnu-g++"],
    "clang": ["clang++-19", "--target=aarch64-linux-gnu"],
}
ALL_CORES = ("neoverse-n1", "neoverse-v2", "cortex-a55")
MULTIPLY = re.compile(r"(fmla|smull2?|smlal2?|sadalp|sdot|smmla|bfmmla)\s")
VECTOR_ON_STACK = re.compile(r"(ld|st)\w+\s+\{?\s*[qdv]\d.*\[(sp\b|x29, #?-)")


@dataclass(frozen=True)
class Kernel:
    name: str
    full_tile: str  # Matches the function that holds the inner loop.
    cores: tuple[str, ...] = ALL_CORES


KERNELS = (
    Kernel("f32 8x12", r"neon::multiply_f32_tile<8l, 3l, \(weft::detail::F32Loop\)3>"),
    Kernel("f32 in order", r"neon::multiply_f32_tile<8l, 3l, \(weft::detail::F32Loop\)5>"),
    Kernel("int8 smull 4x16", r"neon::int8::PairsDot, 4l, 4l, false>", ("cortex-a55",)),
    Kernel("int8 sdot 4x16", r"neon::dot::DoubledDot<false>, 4l, 4l, false>"),
    Kernel("int8 sdot in order", r"neon::dot::Dot, 4l, 4l, true>"),
    Kernel("int8 smmla 8x12", r"neon::i8mm::Dot, 4l, 6l, false>", ("neoverse-v2",)),
    Kernel("f16 widened 8x12", r"by_lane::Dot<weft::Float16>, 8l, 3l, false>"),
    Kernel("f16 fmla 8x24", r"neon::fp16::Dot, 8l, 3l, false>"),
    Kernel("bf16 widened 8x12", r"by_lane::Dot<weft::BFloat16>, 8l, 3l, false>"),
    Kernel("bf16 bfmmla 8x12", r"neon::bf16::Dot, 4l, 6l, false>", ("neoverse-v2",)),
)

Loop = list[str]


def run(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def multiplications(loop: Loop) -> Loop:
    return [line for line in loop if MULTIPLY.match(line)]


def has_spill(loop: Loop) -> bool:
    """x29 is the frame pointer, unless the loop advances it as it would any other."""
    if any(re.match(r"add\s+x29,", line) for line in loop):
        loop = [line for line in loop if "x29" not in line]
    return any(map(VECTOR_ON_STACK.match, loop))


def inner_loops(assembly: str) -> Iterator[tuple[str, Loop]]:
    """Yields each loop of one block that multiplies, with the name of its function."""
    function, label = "", ""
    block: Loop = []
    for raw in assembly.splitlines():
        line = raw.split("//")[0].strip()
        if line.endswith(":"):
            label, block = line[:-1], []
            function = function if label.startswith(".") else label
        elif line and not line.startswith("."):
            block.append(line)
            if line.split()[-1] == label and multiplications(block):
                yield function, [f"{label}:", *block]


def compile_loops(compiler: list[str]) -> list[tuple[str, Loop]]:
    include = f"-I{HERE.parents[1] / 'include'}"
    assembly = run([*compiler, "-std=c++20", "-O2", include, "-S", "-o-", f"{HERE}/kernels.cpp"])
    return list(inner_loops(run(["c++filt"], assembly)))


def cycles(loop: Loop, core: str) -> int:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=500"]
    report = json.loads(run([*command, "-json"], "\n".join(loop)))
    return int(report["CodeRegions"][0]["SummaryView"]["TotalCycles"])


def estimate(kernel: Kernel, compiler: str, loops: list[tuple[str, Loop]]) -> dict[str, float]:
    """The percentage of the peak on each core."""
    found = [loop for function, loop in loops if re.search(kernel.full_tile, function)]
    if not found:
        sys.exit(f"{compiler} emitted no inner loop of one block for {kernel.name}")
    loop = max(found, key=lambda candidate: len(multiplications(candidate)))
    return {
        core: 100 * cycles(multiplications(loop), core) / cycles(loop, core)
        for core in kernel.cores
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="changes nothing: it always is")
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()

    rows = []
    spills = []
    print(f"{'% of peak, by llvm-mca':26}", *(f"{core:>12}" for core in ALL_CORES))
    for compiler, command in COMPILERS.items():
        loops = compile_loops(command)
        spills += [
            f"{compiler} spills in {function}"
            for function, loop in loops
            if re.search("neon::.*tiles<", function) and has_spill(loop)
        ]
        for kernel in KERNELS:
            shares = estimate(kernel, compiler, loops)
            cells = (f"{shares[core]:12.1f}" if core in shares else " " * 12 for core in ALL_CORES)
            print(f"{kernel.name:20}{compiler:6}", *cells)
            rows += [
                {
                    "case": f"{kernel.name} {compiler} {core}",
                    "threads": 1,
                    "unit": "% of peak (llvm-mca estimate)",
                    "weft": round(share, 1),
                    "peers": {},
                    "reference": {"peak": 100},
                }
                for core, share in shares.items()
            ]
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    print("\n".join(spills) or "No inner loop spills a vector.")
    return 1 if spills else 0


if __name__ == "__main__":
    sys.exit(main())
