"""`weft serve`, reached with `--connect`, gives what the tool gives by itself."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from tool_case import ToolCase
from weft_tool import COMMAND, main


class Serve(ToolCase):
    def setUp(self) -> None:
        super().setUp()
        # A socket's path must be short.
        folder = tempfile.TemporaryDirectory(prefix="weft ", dir="/tmp")
        self.addCleanup(folder.cleanup)
        self.socket = Path(folder.name) / "socket"

    def serve(self, *arguments: str) -> subprocess.Popen[bytes]:
        server = subprocess.Popen(
            [*COMMAND, "serve", "--socket", self.socket, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        assert server.stdout is not None
        self.assertIn(b"Serving", server.stdout.readline())
        return server

    def expect_same_files(self, name: str, model: Path, inputs: list[str | Path]) -> None:
        options = [word for value in inputs for word in ("--input", value)]
        here, there = self.folder / f"{name} here", self.folder / f"{name} there"
        self.succeeds("run", model, *options, "--output-dir", here)
        self.succeeds("run", "--connect", self.socket, name, *options, "--output-dir", there)
        files = [
            {file.name: file.read_bytes() for file in each.iterdir()} for each in (here, there)
        ]
        self.assertTrue(files[0] and files[0] == files[1], name)

    def test_run_bench_and_sigterm(self) -> None:
        model = self.model(["Tanh", "NonZero"], {"x": ["n", 3]})
        server = self.serve(f"a={model}", f"b={model}", "--poll", "0us", "--max-mapped", "1MiB")
        self.expect_same_files("b", model, [self.npy(np.eye(5, 3, dtype="float32"))])
        bench: list[str | Path] = ["bench", "--connect", self.socket, "--seconds", "0.05"]
        figures = self.json_of(*bench, "a")
        self.assertTrue(figures["runs"] > 0 and 0 < figures["p50_us"] <= figures["p99_us"])
        self.refuses('the server has "a", "b"', *bench, "c")
        self.refuses("may have mapped", *bench, "a", "--shape", "x=100000x3")
        self.refuses("another server", "serve", "--socket", self.socket, f"a={model}")
        server.send_signal(signal.SIGTERM)
        self.assertEqual(server.wait(), 0)
        self.refuses("cannot connect", *bench, "a")

    def test_bad_usage(self) -> None:
        self.refuses("must be NAME=MODEL", "serve", "--socket", self.socket, "model.onnx")
        self.refuses("excludes", "bench", "--connect", self.socket, "a", "--threads", "1")

    def test_real_models_are_bit_identical(self) -> None:
        if not os.environ.get("WEFT_SHARED") or len(COMMAND) > 1:
            self.skipTest("it needs WEFT_SHARED, and is slow when emulated")
        for name in ("go1_policy", "fastestdet", "mnist"):
            folder = Path(os.environ["WEFT_SHARED"]) / "models" / name
            server = self.serve(f"{name}={folder / 'model.onnx'}")
            inputs = folder / "test_data_set_0/input_0.pb"
            self.expect_same_files(name, folder / "model.onnx", [inputs])
            server.kill()
            server.wait()


if __name__ == "__main__":
    main()
