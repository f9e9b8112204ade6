"""Writes the model that loading_test.cpp reads. It has two signatures, and a running total."""

import sys
from pathlib import Path

import numpy as np
from flat_buffer import flat_buffer
from tflite_file import RESOURCE, Tensor, TfliteFile, constant

file = TfliteFile()
total = (111, ["", "total"])

number, start = file.subgraph()
handle = start.add("VAR_HANDLE", [], Tensor((), RESOURCE), total)
start.add("ASSIGN_VARIABLE", [handle, constant([100], np.float32)], [])

main = file.main
x = main.input(np.zeros([1], np.int8), scale=0.5, zero=-2, name="x:0")
main.add("CALL_ONCE", [], [], (103, [number]))
handle = main.add("VAR_HANDLE", [], Tensor((), RESOURCE), total)
terms = [main.add("READ_VARIABLE", [handle], Tensor([1])), main.add("DEQUANTIZE", [x], Tensor([1]))]
main.outputs = [main.add("ADD", terms, Tensor([1], name="sum:0"))]
main.add("ASSIGN_VARIABLE", [handle, main.outputs[0]], [])

number, negate = file.subgraph([Tensor([1])])
negate.inputs[0].fields[7] = np.array([-1], np.int32)
negate.outputs = [negate.add("NEG", negate.inputs, Tensor())]

signatures = [
    {0: [{0: "x", 1: 0}], 1: [{0: "y", 1: graph.tensors().index(graph.outputs[0])}], 2: key, 4: at}
    for key, at, graph in (("count", 0, main), ("negate", number, negate))
]
Path(sys.argv[1]).write_bytes(flat_buffer(file.table() | {7: signatures}, b"TFL3"))
