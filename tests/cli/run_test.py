"""`weft run` reads arrays as people save them, and writes files that NumPy reads."""

from pathlib import Path
from typing import Any

import numpy as np
from tool_case import ToolCase
from weft_tool import main, weft

CUBE = np.arange(24, dtype="float32").reshape(2, 3, 4)


class Run(ToolCase):
    def arguments(self, model: Path, *inputs: str | Path) -> list[str | Path]:
        options = [word for value in inputs for word in ("--input", value)]
        return ["run", model, *options, "--output-dir", self.folder / "new/out"]

    def expect_output(self, expected: Any, number: int = 0) -> None:
        got = np.load(self.folder / f"new/out/output_{number}.npy")
        self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
        self.assertEqual(got.tolist(), expected.tolist())

    def test_every_form_of_a_file(self) -> None:
        model = self.model(["Identity"], {"x": [2, "n", 4]})
        files = [self.npy(CUBE, f"version {version}.npy", version) for version in (1, 2, 3)]
        files += [
            self.npy(np.asfortranarray(CUBE), "fortran.npy"),
            self.npy(CUBE.astype(">f4"), "big endian.npy"),
            self.npy(np.asfortranarray(CUBE.astype(">f8")), "all at once.NPY"),
            self.npy(CUBE, "gain=2.npy"),
            self.pb(CUBE, "tensor.pb"),
        ]
        for file in files:
            with self.subTest(file.name):
                self.succeeds(*self.arguments(model, file))
                self.expect_output(CUBE)

    def test_every_type_scalars_and_empty_arrays(self) -> None:
        types = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
        arrays = [np.array([0, 1, 100]).astype(dtype) for dtype in types]
        for array in [*arrays, np.array(7, "f4"), np.zeros((0, 3), "f4")]:
            with self.subTest(f"{array.dtype} {array.shape}"):
                model = self.model(["Identity"], {"x": list(array.shape)}, array.dtype.name)
                self.succeeds(*self.arguments(model, self.npy(array)))
                self.expect_output(array)

    def test_inputs_go_by_name_and_outputs_by_order(self) -> None:
        model = self.model(["Sub", "Add"], {"a=b": [1], "a": [1]})
        one, five = (self.npy(np.array([n], "f4"), f"{n}.npy") for n in (1, 5))
        self.succeeds(*self.arguments(model, f"a={one}", f"a=b={five}"))
        self.expect_output(np.array([4], "f4"), 0)
        self.expect_output(np.array([6], "f4"), 1)
        self.refuses('no input "c"; the model has "a=b", "a"', *self.arguments(model, f"c={one}"))
        self.refuses('"a=b" is missing', *self.arguments(model, f"a={one}"))
        self.refuses("given twice", *self.arguments(model, f"a={one}", f"a={one}"))
        self.refuses("NAME=", *self.arguments(model, one))

    def test_wide_types_are_converted_with_a_notice(self) -> None:
        for wide, narrow in [("float64", "float32"), ("float64", "float16"), ("int64", "uint8")]:
            model = self.model(["Identity"], {"x": [2]}, narrow)
            done = weft(*self.arguments(model, self.npy(np.array([0, 255], wide))))
            self.assertIn(f"from {wide} to {narrow}", done.stderr)
            self.expect_output(np.array([0, 255], narrow))
        for value in (256, -1):
            file = self.npy(np.array([0, value], "int64"))
            self.refuses(f"value {value} does not fit", *self.arguments(model, file))

    def test_integers_are_converted_up_to_the_ends_of_their_range(self) -> None:
        model = self.model(["Identity"], {"x": ["n"]}, "int32")
        ends = [-(2**31), 2**31 - 1]
        self.succeeds(*self.arguments(model, self.npy(np.array(ends, ">i8"))))
        self.expect_output(np.array(ends, "i4"))
        for value, dtype in [(ends[0] - 1, "i8"), (ends[1] + 1, "i8"), (2**64 - 1, "u8")]:
            file = self.npy(np.array([value], dtype))
            self.refuses(f"value {value} does not fit", *self.arguments(model, file))

    def test_floats_beyond_the_narrower_range_get_a_notice(self) -> None:
        model = self.model(["Identity"], {"x": [2]})
        for first, overflows in [(-1e300, True), (-np.inf, False)]:
            done = weft(*self.arguments(model, self.npy(np.array([first, 0.1]))))
            self.assertEqual("became infinite" in done.stderr, overflows)
            self.expect_output(np.array([-np.inf, 0.1], "f4"))

    def test_both_orders_of_every_width(self) -> None:
        for code in ("u1", "f2", "i2", "u4", "i8"):
            model = self.model(["Identity"], {"x": [2, 3, 4]}, np.dtype(code).name)
            file = self.npy(np.asfortranarray(CUBE.astype(">" + code)), "猫 «1».npy", 3)
            self.succeeds(*self.arguments(model, file))
            self.expect_output(CUBE.astype(code))

    def test_bad_inputs_name_their_cause_and_write_nothing(self) -> None:
        model = self.model(["Identity"], {"x": [1, 3, 4, 2]})
        whole = self.npy(np.zeros((1, 3, 4, 2), "f4")).read_bytes()
        contents = {
            "cut off": whole[:-1],
            "no NumPy array": b"1,2,3\n",
            "shape is damaged": whole.replace(b"(1, 3", b"(1,-3"),
            "overflows": whole.replace(b"2), }" + b" " * 18, b"9" * 18 + b"), } "),
            "neither True nor False": whole.replace(b"False", b"true "),
            "4294967296 x 4294967296 overflows": whole.replace(
                b"3, 4, 2), }" + b" " * 18, b"0,1073741824,4294967296), }  "
            ),
        }
        for cause, content in contents.items():
            (self.folder / "bad.npy").write_bytes(content)
            self.refuses(cause, *self.arguments(model, self.folder / "bad.npy"))
        arrays = {
            "must be float32, but it is int32": np.zeros((1, 3, 4, 2), "i4"),
            "channels-last": np.zeros((1, 4, 2, 3), "f4"),
            "not integers, floats or booleans": np.array(["cat"]),
            "records": np.zeros(1, [("a", "f4")]),
        }
        for cause, array in arrays.items():
            self.refuses(cause, *self.arguments(model, self.npy(array)))
        self.refuses("gone.npy", *self.arguments(model, self.folder / "gone.npy"))
        self.refuses("is a folder", *self.arguments(model.parent, self.folder / "x.npy"))
        self.assertFalse((self.folder / "new").exists())


main()
