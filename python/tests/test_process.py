"""Weft neither hangs nor crashes the interpreter. Each case is a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

START = """
import atexit, gc, os, signal, sys, threading, time
import numpy as np
import weft
model = weft.Model(sys.argv[1])
FOR_EVER = 2**60
def big(): return np.ones(1 << 20, np.float32)
"""

CASES = {
    "Ctrl-C cancels a blocking call": """
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    model.run(FOR_EVER, big())
except KeyboardInterrupt:
    print(weft.default_executor().stats("medium").cancelled)
""",
    "a run releases the GIL": """
stop = weft.Cancellation()
threading.Timer(0.05, stop.cancel).start()
try:
    model.run(FOR_EVER, big(), cancellation=stop)
except weft.CancelledError:
    print(1)
""",
    "no worker needs the GIL": """
sys.setswitchinterval(1000)
futures = [model.submit(3, big()) for _ in range(3)]
while weft.default_executor().stats("medium").completed < 3:
    pass
print(1)
""",
    "an array is dropped in mid-request": """
future = model.submit(200, big())
gc.collect()
others = [np.full(1 << 20, 9, np.float32) for _ in range(8)]
print(int(future.result()[0].max()))
""",
    "it exits with requests in flight": """
def again_and_again(rounds):
    while True:
        model.run(rounds, big())
for rounds in (1, FOR_EVER):
    threading.Thread(target=again_and_again, args=[rounds], daemon=True).start()
model.submit(FOR_EVER, big())
time.sleep(0.1)
print(1)
""",
    "a forked child runs models, and not the parent's requests": """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
parents = model.submit(FOR_EVER, big())
for _ in range(5):
    if (child := os.fork()) == 0:
        assert isinstance(parents.exception(), weft.RejectedError)
        assert model.run(1, big())[0][0] == model.submit(1, big()).result()[0][0] == 1
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
print(int(parents.cancel()))
""",
}


@pytest.mark.parametrize("case", CASES)
def test_process(case: str, spinner: Path) -> None:
    done = subprocess.run(
        [sys.executable, "-c", START + CASES[case], spinner],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")
