"""A test case with a temporary folder, in which it writes small models and arrays."""

import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from weft_tool import weft

Shape = list[int | str]


class ToolCase(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft données ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def model(
        self, ops: list[str], inputs: dict[str, Shape], dtype: str = "float32", name: str = "m"
    ) -> Path:
        """A model with one node and one output for each of `ops`, which all read every input."""
        number = numpy_helper.from_array(np.zeros(1, dtype)).data_type
        graph = helper.make_graph(
            [helper.make_node(op, list(inputs), [f"y{i}"]) for i, op in enumerate(ops)],
            name,
            [helper.make_tensor_value_info(key, number, shape) for key, shape in inputs.items()],
            [helper.make_tensor_value_info(f"y{i}", number, None) for i in range(len(ops))],
        )
        path = self.folder / name / "model.onnx"
        path.parent.mkdir(exist_ok=True)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), str(path))
        return path

    def npy(self, array: Any, name: str = "x.npy", version: int = 1) -> Path:
        with (self.folder / name).open("wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        return self.folder / name

    def pb(self, array: Any, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(numpy_helper.from_array(array).SerializeToString())
        return path

    def succeeds(self, *arguments: str | Path) -> str:
        done = weft(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def json_of(self, *arguments: str | Path) -> Any:
        return json.loads(self.succeeds(*arguments, "--json"))

    def refuses(self, cause: str, *arguments: str | Path) -> None:
        done = weft(*arguments)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(cause, done.stderr)
