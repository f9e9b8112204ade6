"""Draws one urgent request of a trace as an SVG: timeline.py trace.json > timeline.svg

The trace comes from `weft mix --trace`. The request is the one of median latency.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from svg import BLUE, ORANGE, print_picture, text

LEFT, WIDTH, TOP, ROW = 80, 640, 56, 34
COLOURS = {"high": ORANGE, "low": BLUE}
Slice = dict[str, Any]


def median_request(slices: list[Slice]) -> tuple[float, float]:
    """When it was due, and when it ended."""
    ends: dict[float, float] = defaultdict(float)
    for part in slices:
        if part["cat"] == "high":
            due = part["args"]["due_us"]
            ends[due] = max(ends[due], part["ts"] + part["dur"])
    return sorted(ends.items(), key=lambda run: run[1] - run[0])[len(ends) // 2]


def main() -> None:
    events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
    tracks = {
        event["tid"]: event["args"]["name"]
        for event in events
        if event["ph"] == "M" and event["args"]["name"].startswith("worker")
    }
    slices = [event for event in events if event["ph"] == "X" and event["tid"] in tracks]
    due, end = median_request(slices)
    first, last = due - 150, end + 150

    def place(time: float) -> float:
        return LEFT + WIDTH * (min(max(time, first), last) - first) / (last - first)

    rows = {track: TOP + ROW * number for number, track in enumerate(tracks)}
    bottom = TOP + ROW * len(rows)
    parts = [text(LEFT - 8, y + 18, tracks[track], "end") for track, y in rows.items()]
    parts += [text(LEFT, 20, "heavy model, low priority", colour=COLOURS["low"])]
    parts += [text(LEFT + WIDTH, 20, "urgent model, high priority", "end", COLOURS["high"])]
    for part in slices:
        begin, stop = place(part["ts"]), place(part["ts"] + part["dur"])
        if stop > begin:
            bar = f"M{begin:.1f} {rows[part['tid']] + 13}H{stop:.1f}"
            parts.append(f'<path d="{bar}" stroke="{COLOURS[part["cat"]]}" stroke-width="26"/>')
    for time, words in ((due, "due"), (end, f"done after {end - due:.0f} µs")):
        parts.append(f'<path d="M{place(time):.1f} {TOP - 10}V{bottom}" stroke="#222"/>')
        parts.append(text(place(time), TOP - 16, words, "middle"))

    print_picture(LEFT + WIDTH + 20, bottom + 10, parts)


if __name__ == "__main__":
    main()
