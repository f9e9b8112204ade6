"""The mixed load with one Python thread for each model, through ONNX Runtime's interface.

Its arguments are "weft" or "onnxruntime", the folders of the urgent and of the heavy model, and the
number of periods. It prints the urgent p99 alone and beside the heavy model, and the median time
of a call of a model that does next to nothing, all in microseconds.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
PERIOD = 0.01
IS_WEFT = sys.argv[1] == "weft"
if IS_WEFT:
    import weft.onnxruntime

    weft.onnxruntime.install()

import onnxruntime  # noqa: E402


def load(folder: Path, is_urgent: bool) -> Callable[[], object]:
    """ONNX Runtime gets its best set-up: one thread for the urgent model, and none that spins."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if is_urgent else 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if IS_WEFT:
        options.priority = "high" if is_urgent else "low"
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    files = (folder / f"test_data_set_0/input_{i}.pb" for i in range(len(session.get_inputs())))
    feed = {
        each.name: onnx.numpy_helper.to_array(onnx.load_tensor(file))
        for each, file in zip(session.get_inputs(), files, strict=True)
    }
    session.run(None, feed)
    return lambda: session.run(None, feed)


def p99(call: Callable[[], object], periods: int) -> float:
    start = time.perf_counter()
    latencies = []
    for due in start + PERIOD * np.arange(1, periods + 1):
        time.sleep(max(due - time.perf_counter(), 0))
        call()
        latencies.append(time.perf_counter() - due)
    return 1e6 * float(np.percentile(latencies, 99))


def run_heavy(folder: Path, is_loaded: threading.Event, is_over: threading.Event) -> None:
    if not IS_WEFT:
        with contextlib.suppress(PermissionError):  # The session's own threads inherit it.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    call = load(folder, is_urgent=False)
    is_loaded.set()
    while not is_over.is_set():
        call()


def time_of_a_call() -> float:
    text = (
        '<ir_version: 10, opset_import: ["" : 21]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
    )
    session = onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
    feed = {"x": np.zeros(4, np.float32)}
    times = []
    for _ in range(20_000):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return 1e6 * float(np.median(times))


def main() -> None:
    urgent, periods = load(Path(sys.argv[2]), is_urgent=True), int(sys.argv[4])
    alone = p99(urgent, periods)
    is_loaded, is_over = threading.Event(), threading.Event()
    heavy = threading.Thread(target=run_heavy, args=[Path(sys.argv[3]), is_loaded, is_over])
    heavy.start()
    while not is_loaded.wait(0.1):
        if not heavy.is_alive():
            sys.exit("the heavy model could not be loaded")
    beside = p99(urgent, periods)
    is_over.set()
    heavy.join()
    print(alone, beside, time_of_a_call())


if __name__ == "__main__":
    main()
