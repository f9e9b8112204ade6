"""A file that is almost a model gets an error that names the file and the cause."""

import zipfile
from pathlib import Path

import numpy as np
import onnx
from tool_case import ToolCase
from weft_tool import main, weft

OTHER_FILES = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "HTML": b"\xef\xbb\xbf\r\n<!DOCTYPE html>\r\n<html><title>model.onnx</title></html>",
    "truncated or damaged": b"\x1c\0\0\0TFL3" + bytes(8),
    "PyTorch": b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.",
    "empty": b"",
}


class NearMiss(ToolCase):
    def expect_cause(self, cause: str, model: Path) -> None:
        commands: list[list[str | Path]] = [
            ["info", model],
            ["run", model, "--output-dir", self.folder / "out"],
            ["bench", model],
            ["mix", "--high", model, "--every", "1ms"],
            ["serve", "--socket", self.folder / "socket", f"m={model}"],
        ]
        for command in commands:
            with self.subTest(f"{command[0]}: {cause}"):
                done = weft(*command)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn(f"weft: {model}: ", done.stderr)
                self.assertRegex(done.stderr, cause)

    def test_other_kinds_of_file(self) -> None:
        path = self.folder / "model.onnx"
        self.expect_cause("no such file", path)
        self.expect_cause("is a folder", self.folder)
        for cause, content in OTHER_FILES.items():
            path.write_bytes(content)
            self.expect_cause(cause, path)
            self.refuses(cause, "check", self.folder)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", b"")
        self.expect_cause("PyTorch", path)

    def test_a_download_that_was_cut_off(self) -> None:
        path = self.model(["Exp"], {"x": [1]})
        path.write_bytes(path.read_bytes()[:-20])
        self.expect_cause("cut off", path)

    def test_external_data(self) -> None:
        path = self.model(["Add"], {"x": [4], "w": [4]})
        model = onnx.load(str(path))
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(4, "f4"), "w"))
        name = "poids à part.bin"
        onnx.save(model, str(path), save_as_external_data=True, location=name, size_threshold=0)
        self.succeeds("info", path)
        (path.parent / name).unlink()
        self.expect_cause(f'external data "{name}": no such file', path)

    def test_loweringets(self) -> None:
        path = self.model(["Add"], {"x": [1], "y": [1]})
        model = onnx.load(str(path))
        for version, cause in {6: "opset 6 is too old", 99: "opset 99 is too new"}.items():
            model.opset_import[0].version = version
            onnx.save(model, str(path))
            self.expect_cause(cause, path)

    def test_inputs_that_are_not_tensors(self) -> None:
        model = self.model(["Exp"], {"x": [1]})
        np.savez(self.folder / "x.npz", np.zeros(1, "f4"))
        (self.folder / "x.pb").write_bytes(OTHER_FILES["Git LFS pointer"])
        (self.folder / "x.npy").write_bytes(OTHER_FILES["Git LFS pointer"])
        (self.folder / "set.npy").mkdir()
        causes = {"x.npz": "archive", "x.pb": "Git LFS", "x.npy": "Git LFS", "set.npy": "folder"}
        for name, cause in causes.items():
            file = self.folder / name
            self.refuses(cause, "run", model, "--input", file, "--output-dir", self.folder)


main()
