"""Prints the median seconds of one run of a TFLite model on LiteRT with XNNPACK.

LiteRT's wheel has no C interface with headers, so it is timed from Python. The arguments are the
model, the threads and the seconds to measure for. What a call into the wheel costs without a model
is taken off.
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from ai_edge_litert.interpreter import Interpreter

BATCH_SECONDS = 1e-3


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    call()
    start = time.perf_counter()
    call()
    batch = max(round(BATCH_SECONDS / (time.perf_counter() - start)), 1)
    times: list[float] = []
    while len(times) < 3 or time.perf_counter() < start + seconds:
        before = time.perf_counter()
        for _ in range(batch):
            call()
        times.append((time.perf_counter() - before) / batch)
    return statistics.median(times)


def main() -> None:
    interpreter = Interpreter(sys.argv[1], num_threads=int(sys.argv[2]))
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        values = np.random.default_rng(0).random(each["shape"])
        scale = 1 if np.issubdtype(each["dtype"], np.floating) else 100
        interpreter.set_tensor(each["index"], (values * scale).astype(each["dtype"]))
    native = interpreter._interpreter
    overhead = median_seconds(lambda: native.NumNodes(), 0.005)
    print(median_seconds(lambda: native.Invoke(), float(sys.argv[3])) - overhead)


if __name__ == "__main__":
    main()
