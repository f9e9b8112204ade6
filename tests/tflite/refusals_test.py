"""A TFLite file that is damaged, senseless or beyond Weft gets a quick error that says why."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from flat_buffer import flat_buffer
from sketch import Sketch, load_cases
from tflite_file import RESOURCE, Tensor, TfliteFile, constant
from weft_tool import check, main, weft


def tanh() -> TfliteFile:
    file = TfliteFile()
    file.main.outputs = [file.main.add("TANH", [file.main.input(np.ones([2], np.float32))])]
    return file


class Refusals(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def error_of(self, content: bytes) -> str:
        path = self.folder / "any name"
        path.write_bytes(content)
        done = weft("bench", path, "--seconds", "0.001")
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(f"weft: {path}: ", done.stderr)
        return done.stderr

    def test_every_truncation(self) -> None:
        load_cases()
        content = Sketch("loop", 0).write()
        folders = [self.folder / str(size) for size in range(8, len(content) - 1, 7)]
        for folder in folders:
            folder.mkdir()
            (folder / "model.tflite").write_bytes(content[: int(folder.name)])
        for line in check(folders).values():
            self.assertIn("truncated or damaged", line)

    def test_bad_indices(self) -> None:
        wrong = np.array([7], np.int32)
        for cause, change in {
            "subgraph 0: there is no tensor 7": lambda graph: graph.update({2: wrong}),
            "operator 0: there is no tensor 7": lambda graph: graph[3][0].update({1: wrong}),
            "there is no operator code 7": lambda graph: graph[3][0].update({0: 7}),
            "tensor 1: there is no buffer 7": lambda graph: graph[0][1].update({2: 7}),
        }.items():
            table = tanh().table()
            change(table[2][0])
            self.assertIn(cause, self.error_of(flat_buffer(table, b"TFL3")))

    def test_absurd_tensors(self) -> None:
        everything = {0: np.array([0], np.int32), 2: [{1: 2**31 - 1}]}
        for cause, tensor in {
            "is too large": Tensor([2**31 - 1] * 3),
            "negative": Tensor([-5]),
            "at most 10 axes": Tensor([1] * 11),
            "needs 4000000000 bytes, but its buffer has 4": Tensor([10**9], data=bytes(4)),
            "max_extra_bytes": Tensor([2**31 - 1], data=bytes(4), fields={6: everything}),
            "3 scales for axis 0": constant([1, 2], np.int8, scale=[1, 2, 3]),
            "300 is out of the range of int8": constant([1, 2], np.int8, scale=1, zero=300),
        }.items():
            file = tanh()
            file.main.outputs = [file.main.add("ADD", [file.main.outputs[0], tensor])]
            self.assertIn(cause, self.error_of(file.write()))

    def test_cycles(self) -> None:
        file = tanh()
        file.main.calls[0][1][0] = file.main.outputs[0]
        self.assertRegex(self.error_of(file.write()), r"operator 0 \(TANH\).*form a cycle")

        file = tanh()
        file.main.add("CALL_ONCE", [], [], (103, [0]))
        self.assertIn("subgraph 0 calls itself", self.error_of(file.write()))

    def test_calls_that_multiply(self) -> None:
        file = tanh()
        for _ in range(30):
            caller = file.subgraphs[-1]
            number, _ = file.subgraph()
            for _ in range(4):
                caller.add("CALL_ONCE", [], [], (103, [number]))
        self.assertIn("sets this limit", self.error_of(file.write()))

    def test_a_variable_without_a_value(self) -> None:
        file = tanh()
        handle = file.main.add("VAR_HANDLE", [], Tensor((), RESOURCE), (111, ["", "v"]))
        file.main.outputs = [file.main.add("READ_VARIABLE", [handle], Tensor())]
        self.assertIn("read before it has a value", self.error_of(file.write()))

    def test_all_that_is_lacking_is_listed_at_once(self) -> None:
        file = tanh()
        x = file.main.outputs[0]
        for name in ["UNIQUE", "FlexErf", "UNIQUE", "TANH", "Mine\n"]:
            x = file.main.add(name, [x])
        file.main.outputs = [file.main.add("CAST", [x], Tensor([2], 5))]
        lines = self.error_of(file.write()).splitlines()
        self.assertEqual(len(lines), 6, lines)
        self.assertIn("2 UNIQUE operators, such as operator 1", lines[1])
        self.assertIn("SELECT_TF_OPS", lines[2])
        self.assertIn("strings are not supported", lines[4])


main()
