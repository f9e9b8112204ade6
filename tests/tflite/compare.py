"""Compares Weft with LiteRT's reference kernels on the models that the files `*_cases.py` describe.

It works as tests/differential/compare.py does, and takes the same arguments.
"""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from model_folders import compare_all, save_data
from sketch import Sketch, load_cases


def run_litert(sketch: Sketch) -> list[np.ndarray]:
    kernels = OpResolverType.BUILTIN if sketch.uses_default_kernels else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=sketch.write(), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), sketch.main.values, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [
        np.asarray(interpreter.get_tensor(details["index"]))
        if all(details["shape"])
        else np.zeros(details["shape"], details["dtype"])
        for details in interpreter.get_output_details()
    ]


def write_model(name: str, seed: int, folder: Path) -> None:
    sketch = Sketch(name, seed)
    outputs = sketch.expected or run_litert(sketch)
    errors = [0.0]
    for tensor, output in zip(sketch.main.outputs, outputs, strict=True):
        tensor.shape = output.shape
        if output.dtype.kind == "f":
            errors.append(sketch.tolerance * float(abs(output).max(initial=1)))
        elif tensor.scale is not None:
            errors.append(sketch.codes_off)
    save_data(folder, sketch.main.values, outputs, max(errors))
    (folder / "model.tflite").write_bytes(sketch.write())


if __name__ == "__main__":
    sys.exit(compare_all(__doc__, load_cases(), write_model))
