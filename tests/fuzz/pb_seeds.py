"""Tensors of each type, with raw, typed and external data, as the onnx package writes them."""

import itertools
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
SHAPES = [(), (2, 3), (2, 0, 1 << 40), (1, 2, 1, 2, 1, 2, 1, 2, 1, 2)]

# Data of 16 KiB or more takes another way from a file.
tensors = [numpy_helper.from_array(np.arange(4100, dtype="f4"))]
for code, shape in itertools.product(TYPES, SHAPES):
    array = np.arange(np.prod(shape)).reshape(shape).astype(code)
    raw = numpy_helper.from_array(array, "x")
    outside = TensorProto(data_type=raw.data_type, dims=shape, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "data", "offset": 8, "length": array.nbytes}.items():
        outside.external_data.add(key=key, value=str(value))
    tensors += [raw, outside, helper.make_tensor("x", raw.data_type, shape, array.ravel().tolist())]

for number, tensor in enumerate(tensors):
    Path(sys.argv[1], f"{number}.pb").write_bytes(tensor.SerializeToString())
