"""Names from models and files stay text in the terminal, in JSON and in traces."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
from tool_case import ToolCase
from weft_tool import COMMAND, main

# Quotes, terminal commands in both forms, a new line, a letter, and a byte that is not UTF-8.
NAME = b'"\\\x1b[2J\xc2\x9b2J\n\xc3\xa9\xe9'
SHOWN = r'"\\x1b[2J\xc2\x9b2J\x0aé\xe9'
IN_JSON = NAME.decode(errors="replace")
# The onnx package takes only UTF-8, so this stands for the name until the file is written.
STAND_IN = "N" * len(NAME)


class Names(ToolCase):
    def named_model(self, op: str = "Exp", attribute: str = "", value: str = "") -> Path:
        """Its folder, its input, its node and its output all have the name."""
        path = self.model([op], {STAND_IN: [1, 1, 4]})
        model = onnx.load(str(path))
        node = model.graph.node[0]
        node.name = STAND_IN
        node.output[0] = model.graph.output[0].name = STAND_IN + "y"
        if attribute:
            node.attribute.append(onnx.helper.make_attribute(attribute, value))
            node.attribute.append(onnx.helper.make_attribute("kernel_shape", [1]))
        path = self.folder / os.fsdecode(NAME) / path.name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(model.SerializeToString().replace(STAND_IN.encode(), NAME))
        return path

    def shown(self, status: int, *arguments: str | Path) -> str:
        """All that the tool prints, which must be UTF-8 with no control character but line ends."""
        done = subprocess.run([*COMMAND, *arguments], capture_output=True)
        text = (done.stdout + done.stderr).decode()
        self.assertEqual(done.returncode, status, text)
        self.assertIsNone(re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text), text)
        return text

    def test_terminal(self) -> None:
        model = self.named_model()
        folder = model.parent
        given, wrong = self.npy(np.zeros((1, 1, 4))), self.npy(np.zeros(1, "f4"), "wrong.npy")
        for role in ("input", "output"):
            self.pb(np.zeros((1, 1, 4), "f4"), f"{folder.name}/test_data_set_0/{role}_0.pb")
        commands: list[tuple[int, list[str | Path]]] = [
            (0, ["info", model]),
            (0, ["run", model, "--input", given, "--output-dir", folder]),
            (2, ["run", model, "--input", wrong, "--output-dir", folder]),
            (2, ["run", model, "--output-dir", folder]),
            (1, ["check", folder]),
            (0, ["bench", model, "--seconds", "0.01", "--profile"]),
            (0, ["mix", "--high", model, "--every", "1ms", "--seconds", "0.01"]),
            (2, ["info", folder / "gone.onnx"]),
        ]
        for status, command in commands:
            self.assertIn(SHOWN, self.shown(status, *command), command[0])

    def test_errors_about_operators_and_attributes(self) -> None:
        for arguments in [(STAND_IN,), ("MaxPool", "auto_pad", STAND_IN)]:
            text = self.shown(2, "info", self.named_model(*arguments))
            self.assertIn(SHOWN, text.rpartition("(")[2])

    def test_errors_from_the_system_and_the_command_line(self) -> None:
        folder = self.named_model().parent
        (folder / "data.json").symlink_to("data.json")
        self.assertIn(SHOWN, self.shown(2, "check", folder))
        self.assertIn("2J", self.shown(2, "info", "model.onnx", folder))

    def test_json_and_traces(self) -> None:
        model = self.named_model()
        text = self.shown(0, "bench", model, "--seconds", "0.01", "--profile", "--json")
        self.assertEqual(json.loads(text)["steps"][0]["node"], f'node "{SHOWN}" (Exp)')
        trace = self.folder / "trace.json"
        self.shown(
            0, "mix", "--high", model, "--every", "1ms", "--seconds", "0.1", "--trace", trace
        )
        events = json.loads(trace.read_bytes())["traceEvents"]
        self.assertIn(IN_JSON, {event["name"] for event in events})


main()
