#!/usr/bin/env python3
"""Counts the instructions of whole models on emulated Arm cores, for Weft and for ONNX Runtime.

The counts are exact. The cycles are llvm-mca's estimate for the hottest blocks of instructions,
each as a loop by itself. Neither sees a cache, and nothing is timed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = Path(os.environ.get("WEFT_PEERS", ROOT / "build/peers"))
SHARED = Path(os.environ.get("WEFT_SHARED", ROOT.parent / "shared"))
BUILD = ROOT / "build/arm"
QUICK_MODELS = ["ultraface", "fastestdet", "fastestdet_qdq"]
MODELS = [
    *QUICK_MODELS,
    *["openseeface_detect", "yolox_nano", "yolox_nano_qdq", "deeplab_v3", "deeplab_v3_qdq"],
    *["mobilenetv2", "mobilenetv2_qdq", "ppocr_cls_qlinear"],
]


@dataclass(frozen=True)
class Core:
    name: str
    part: int  # In the register MIDR_EL1.
    features: str
    l1_kib: int
    l2_kib: int
    slowdown: int  # Against the reference core of Weft's cost model.
    mca_model: str


CORES = [
    Core(
        "cortex-a76",
        0xD0B,
        "fp asimd atomics fphp asimdhp asimdrdm asimddp",
        64,
        512,
        3,
        "neoverse-n1",
    ),
    Core("cortex-a53", 0xD03, "fp asimd", 32, 512, 8, "cortex-a53"),
]


@dataclass(frozen=True)
class Block:
    runs: int
    symbol: str
    words: list[str]

    @property
    def instructions(self) -> int:
        return self.runs * len(self.words)


def run(command: list[str | Path], text: str = "") -> str:
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, input=text, capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr or done.stdout}")
    return done.stdout


def build_runner() -> None:
    print(f"Building for AArch64 in {BUILD}", flush=True)
    options = ["-DWEFT_ASSERTIONS=OFF", "-DBUILD_TESTING=OFF", "-DWEFT_BENCHMARKS=arm"]
    run(
        ["cmake", "-S", ROOT, "-B", BUILD, "--preset", "aarch64", f"-DWEFT_PEERS={PEERS}", *options]
    )
    run(["cmake", "--build", BUILD, "--target", "arm_runner"])


def describe_board(core: Core, root: Path) -> None:
    """Writes the files that describe a board of one such core, and links its libraries."""
    cpu = "sys/devices/system/cpu"
    files = {
        "proc/cpuinfo": f"processor\t: 0\nFeatures\t: {core.features}\nCPU implementer\t: 0x41\n"
        f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {core.part:#x}\nCPU revision\t: 0\n",
        f"{cpu}/cpu0/regs/identification/midr_el1": f"{0x410F0000 | core.part << 4:#018x}",
        **{f"{cpu}/{name}": "0" for name in ("possible", "present", "online", "kernel_max")},
    }
    for index, (level, kind, size) in enumerate(
        [(1, "Data", core.l1_kib), (2, "Unified", core.l2_kib)]
    ):
        facts = {"level": level, "type": kind, "size": f"{size}K", "shared_cpu_list": 0}
        files |= {
            f"{cpu}/cpu0/cache/index{index}/{name}": str(fact) for name, fact in facts.items()
        }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "libonnxruntime.so.1").symlink_to(
        next(PEERS.glob("onnxruntime_arm/*/capi/libonnxruntime.so.*"))
    )


def count(runtime: str, folder: Path, core: Core) -> list[Block]:
    """The blocks of one warm inference, with the hottest first."""
    with tempfile.TemporaryDirectory() as root:
        describe_board(core, Path(root))
        plugin = Path(sys.argv[0]).parent / "libarm_counter.so"
        emulator: list[str | Path] = [
            "qemu-aarch64",
            "-cpu",
            core.name,
            "-L",
            root,
            "-E",
            f"LD_LIBRARY_PATH={root}",
            "-plugin",
            plugin,
        ]
        output = run([*emulator, BUILD / "bin/arm_runner", runtime, folder, str(core.slowdown)])
    lines = (line.split() for line in output.splitlines() if line.startswith("block "))
    blocks = [Block(int(runs), symbol, words) for _, runs, symbol, *words in lines]
    return sorted(blocks, key=lambda block: -block.instructions)


def estimate_cycles(blocks: list[Block], core: Core) -> float:
    """The blocks beyond the hottest count as having the same cycles for each instruction."""
    iterations = 20
    hottest = blocks[:100]
    listing = "\n".join(
        " ".join(f"{byte:#x}" for byte in bytes.fromhex(word)[::-1])
        for block in hottest
        for word in block.words
    )
    target = ["-triple=aarch64", "-mattr=+all"]
    lines = iter(
        line
        for line in run(["llvm-mc-19", "--disassemble", *target], listing).splitlines()
        if ".text" not in line
    )
    regions = ""
    for block in hottest:
        # A call would count as a hundred cycles, and its callee has blocks of its own.
        body = [
            line if line.split()[0] not in ("bl", "blr") else "nop"
            for line in (next(lines) for _ in block.words)
        ]
        regions += "\n".join(["# LLVM-MCA-BEGIN", *body, "# LLVM-MCA-END", ""])
    command: list[str | Path] = [
        "llvm-mca-19",
        "-mtriple=aarch64",
        f"-mcpu={core.mca_model}",
        f"-iterations={iterations}",
        "-json",
    ]
    reports = json.loads(run([*command, "-skip-unsupported-instructions=any"], regions))[
        "CodeRegions"
    ]
    cycles = sum(
        block.runs * report["SummaryView"]["TotalCycles"]
        for block, report in zip(hottest, reports, strict=True)
    )
    covered = sum(block.instructions for block in hottest)
    return float(cycles / iterations / covered * sum(block.instructions for block in blocks))


def print_profile(blocks: list[Block]) -> None:
    by_symbol: Counter[str] = Counter()
    for block in blocks:
        by_symbol[block.symbol] += block.instructions
    for symbol, instructions in by_symbol.most_common(10):
        name = run(["c++filt", "--no-params", symbol]).strip().replace("weft::detail::", "")
        print(f"    {instructions / 1e6:8.2f} M  {name[:120]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="three small models on one core")
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument(
        "--filter", metavar="MODEL,MODEL", help="these models in place of the usual ones"
    )
    parser.add_argument("--profile", action="store_true", help="list Weft's hottest functions")
    options = parser.parse_args()
    build_runner()

    rows = []
    ratios: dict[str, list[float]] = {}
    print(f"{'millions, counted or estimated':50}{'weft':>9}{'onnxruntime':>12}{'ratio':>7}")
    for core in CORES[: 1 if options.quick else None]:
        for name in (
            options.filter.split(",")
            if options.filter
            else QUICK_MODELS
            if options.quick
            else MODELS
        ):
            folder = next(
                (
                    each
                    for each in (
                        SHARED / "models" / name,
                        SHARED / "edge" / name,
                        PEERS / "models" / name,
                    )
                    if each.exists()
                ),
                None,
            )
            if folder is None:
                print(f"{name}: left out, since neither $WEFT_SHARED nor $WEFT_PEERS has it")
                continue
            with ThreadPoolExecutor() as pool:
                both = list(pool.map(count, ["weft", "onnxruntime"], [folder] * 2, [core] * 2))
            figures = {
                "instructions (count)": [
                    float(sum(block.instructions for block in blocks)) for blocks in both
                ],
                "cycles (estimate)": [estimate_cycles(blocks, core) for blocks in both],
            }
            for unit, (own, peer) in figures.items():
                print(
                    f"{name} {core.name} {unit}".ljust(49),
                    f"{own / 1e6:9.1f}{peer / 1e6:12.1f}{peer / own:7.2f}",
                    flush=True,
                )
                rows.append(
                    {
                        "case": f"{name} {core.name}",
                        "threads": 1,
                        "unit": unit,
                        "weft": own,
                        "peers": {"onnxruntime": peer},
                        "ratio": peer / own,
                    }
                )
                ratios.setdefault(f"{core.name} {unit}", []).append(peer / own)
            if options.profile:
                print_profile(both[0])
    for title, values in ratios.items():
        print(
            f"{title}: geometric mean {statistics.geometric_mean(values):.2f},",
            f"least {min(values):.2f}",
        )
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")


if __name__ == "__main__":
    main()
