"""Scan, and the operators on sequences."""

from typing import Any

import numpy as np
from draft import Draft, case, type_number
from onnx import helper

TYPES = (np.float32, np.float32, np.float16, np.float64, np.int32, np.int64)


def scan_body(g: Draft, dtype: Any, sequences: int, captured: str) -> Any:
    """Keeps a running maximum, and gives out that and a difference of its inputs."""
    slices = [f"x{i}" for i in range(sequences)]
    nodes = [
        helper.make_node("Max", ["state", *slices], ["next"]),
        helper.make_node("Identity", ["next"], ["largest"]),
        helper.make_node("Sub", [slices[0], captured or slices[-1]], ["difference"]),
    ]
    inputs, outputs = ["state", *slices], ["next", "largest", "difference"]
    infos = {
        n: helper.make_tensor_value_info(n, type_number(dtype), None) for n in inputs + outputs
    }
    return helper.make_graph(nodes, "body", [infos[n] for n in inputs], [infos[n] for n in outputs])


@case
def scan(g: Draft) -> list[str]:
    g.opset = g.pick(9, 11, 16, 21)
    dtype = g.pick(*TYPES) if g.opset >= 16 else np.float32
    shape, length, count = g.shape(g.between(0, 3), 500, 0), g.size(), g.between(1, 3)

    def axes(number: int) -> list[int]:
        lowest = -len(shape) - 1 if g.opset >= 11 else 0
        return [g.between(lowest, len(shape)) for _ in range(number)]

    input_axes = axes(count)
    sequences = [np.moveaxis(g.values([length, *shape], dtype), 0, axis) for axis in input_axes]
    captured = g.operand(g.values(shape, dtype), 0.5) if g.chance() else ""
    return g.node(
        "Scan",
        g.operand(g.values(shape, dtype)),
        *(g.operand(x.copy()) for x in sequences),
        outputs=3,
        body=scan_body(g, dtype, count, captured),
        num_scan_inputs=count,
        scan_input_axes=input_axes,
        scan_input_directions=g.pick(None, [g.between(0, 1) for _ in range(count)]),
        scan_output_axes=g.pick(None, axes(2)),
        scan_output_directions=g.pick(None, [g.between(0, 1) for _ in range(2)]),
    )


@case
def scan_of_batches(g: Draft) -> list[str]:
    g.opset = 8
    shape, count = g.shape(g.between(1, 2), 200, 0), g.between(1, 2)
    batch, length = g.between(1, 3), g.size()
    lengths = g.setting(g.integers([batch], np.int64, 1, length)) if g.chance() else ""
    return g.node(
        "Scan",
        lengths,
        g.operand(g.floats([batch, *shape])),
        *(g.operand(g.floats([batch, length, *shape])) for _ in range(count)),
        outputs=3,
        body=scan_body(g, np.float32, count, ""),
        num_scan_inputs=count,
        directions=g.pick(None, [g.between(0, 1) for _ in range(count)]),
    )


def read_sequence(g: Draft, sequence: str, length: int, axis: int, new_axis: bool) -> list[str]:
    """Some of its tensors, and all of them joined."""
    if g.chance(0.2):
        sequence = g.node("Identity", sequence)[0]
    positions = [g.between(-length, length - 1) for _ in range(2)]
    parts = [g.node("SequenceAt", sequence, g.setting(p, g.pick("i4", "i8")))[0] for p in positions]
    return parts + g.node("ConcatFromSequence", sequence, axis=axis, new_axis=int(new_axis))


@case
def split_to_sequence(g: Draft) -> list[str]:
    x = g.values(g.shape(g.between(1, 4), empty=0), g.pick(*TYPES))
    axis = g.between(-x.ndim, x.ndim - 1)
    size, keepdims = x.shape[axis], g.pick(0, 1)
    form = g.pick("ones", "chunks", "sizes")
    if form == "ones":
        sequence = g.node("SplitToSequence", g.operand(x), axis=axis, keepdims=keepdims)[0]
        rank = x.ndim - 1 + keepdims
        new_axis = rank == 0 or g.chance()
        joined = g.between(-rank - new_axis, rank + new_axis - 1)
        return read_sequence(g, sequence, size, joined, new_axis)
    if form == "chunks":
        split: Any = g.between(1, size + 1)
        length = -(-size // split)
    else:
        length = g.between(1, 4)
        cuts = sorted(g.between(0, size) for _ in range(length - 1))
        split = np.diff([0, *cuts, size])
    sequence = g.node("SplitToSequence", g.operand(x), g.setting(split), axis=axis)[0]
    return read_sequence(g, sequence, length, axis, False)


@case
def sequence_construct(g: Draft) -> list[str]:
    shape, dtype, new_axis = g.shape(g.between(1, 3), 500), g.pick(*TYPES), g.chance()
    axis = g.between(-len(shape), len(shape) - 1)
    parts = []
    for _ in range(g.between(1, 5)):
        if not new_axis:
            shape[axis] = g.size()
        parts.append(g.operand(g.values(shape, dtype)))
    return read_sequence(g, g.node("SequenceConstruct", *parts)[0], len(parts), axis, new_axis)
