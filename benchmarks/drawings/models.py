"""Draws the JSON of `./dev bench models` as an SVG: models.py models.json > models.svg"""

import json
import math
import sys
from pathlib import Path

from svg import BLUE, ORANGE, print_picture, text

LEFT, UNIT, ROW, TOP = 190, 100, 26, 56
COLOURS = {1: BLUE, 2: ORANGE}
TICKS = (0.5, 1, 2, 4, 8, 16, 32)


def place(ratio: float) -> float:
    return LEFT + UNIT * math.log2(min(max(ratio, TICKS[0]), TICKS[-1]) / TICKS[0])


def main() -> None:
    ratios: dict[str, dict[int, float]] = {}
    for row in json.loads(Path(sys.argv[1]).read_text()):
        if " " not in row["case"] and row["threads"] in COLOURS and "onnxruntime" in row["peers"]:
            ratio = row["peers"]["onnxruntime"] / row["weft"]
            ratios.setdefault(row["case"], {})[row["threads"]] = ratio

    bottom = TOP + ROW * len(ratios)
    parts = [text(10, 20, "ONNX Runtime's median time over Weft's")]
    parts += [text(480 + 90 * n, 20, f"{n} thread(s)", colour=c) for n, c in COLOURS.items()]
    for tick in TICKS:
        x = place(tick)
        parts.append(f'<path d="M{x:.0f} {TOP - 6}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, TOP - 12, f"{tick}x", "middle"))
    for number, (name, by_threads) in enumerate(ratios.items()):
        y = TOP + ROW * number
        parts.append(text(LEFT - 10, y + 14, name, "end"))
        for threads, ratio in by_threads.items():
            bar = f"M{place(1):.0f} {y + 10 * threads - 5}H{place(ratio):.0f}"
            parts.append(f'<path d="{bar}" stroke="{COLOURS[threads]}" stroke-width="9"/>')

    print_picture(place(TICKS[-1]) + 30, bottom + 10, parts)


if __name__ == "__main__":
    main()
