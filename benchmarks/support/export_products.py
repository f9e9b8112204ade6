"""Writes models of one MatMul node, with constant and with changing B, for `./dev bench models`."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPES = [
    (64, 64, 64),
    (97, 101, 103),
    (256, 256, 256),
    (1024, 1024, 1024),
    (128, 768, 3072),
    (49, 512, 4608),
    (12544, 32, 27),
    (1, 1000, 2048),
    (4, 3072, 768),
    (2048, 1, 512),
]


def write_product(folder: Path, m: int, n: int, k: int, is_constant: bool) -> None:
    random = np.random.default_rng(1)
    a = random.uniform(-1, 1, (m, k)).astype(np.float32)
    b = random.uniform(-1, 1, (k, n)).astype(np.float32)
    inputs = {"a": a} if is_constant else {"a": a, "b": b}
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["a", "b"], ["c"])],
        folder.name,
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, v.shape) for x, v in inputs.items()],
        [helper.make_tensor_value_info("c", TensorProto.FLOAT, (m, n))],
        [numpy_helper.from_array(b, "b")] if is_constant else [],
    )
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    for position, (name, value) in enumerate(inputs.items()):
        onnx.save_tensor(numpy_helper.from_array(value, name), data / f"input_{position}.pb")
    c = (a.astype(np.float64) @ b).astype(np.float32)
    onnx.save_tensor(numpy_helper.from_array(c, "c"), data / "output_0.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-4, "atol": 1e-5 * k**0.5}))
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    onnx.save(model, folder / "model.onnx")


def main() -> None:
    for m, n, k in SHAPES:
        for kind in ("constant", "changing"):
            folder = Path(sys.argv[1]) / f"matmul_{kind}_{m}x{n}x{k}"
            write_product(folder, m, n, k, kind == "constant")


if __name__ == "__main__":
    main()
