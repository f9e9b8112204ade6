"""Element-wise operators, conversions and reductions."""

import numpy as np
from sketch import Sketch, case
from tflite_file import Tensor, constant


def two_shapes(g: Sketch) -> list[list[int]]:
    shape = g.shape(g.pick(1, 2, 4, 4, 4))
    other = [g.pick(size, size, 1) for size in shape[g.between(0, len(shape)) :]]
    return [shape, other]


@case
def arithmetic(g: Sketch) -> Tensor:
    name, tag = g.each(("ADD", 11), ("SUB", 28), ("MUL", 21))
    shape, other = two_shapes(g)
    inputs = [g.image(shape), g.real(other, -0.5, 2, is_constant=g.pick(True, False))]
    g.random.shuffle(inputs)
    return g.add(name, inputs, g.result(-3, 3), (tag, [g.between(0, 3)]))


@case
def of_two(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    shape, other = two_shapes(g)
    a, b, same = g.image(shape), g.real(other, 0.3, 0.9), g.real(shape)
    names = "DIV MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD PRELU".split()
    results = [g.add(name, [a, b], Tensor(), (29, []) if name == "DIV" else None) for name in names]
    results += [g.add("POW", [b, a]), g.add("ATAN2", [a, same]), g.add("ADD_N", [a, same, a])]
    return results


@case
def of_integers(g: Sketch) -> list[Tensor]:
    shape, other = two_shapes(g)
    a, b = g.integers(shape, -20, 20), g.integers(other, 1, 5)
    divisor = g.add("NEG", [b]) if g.seed % 2 else b
    results = [g.add(name, [a, divisor]) for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR")]
    results += [g.add("RIGHT_SHIFT", [a, b]), g.add("ADD", [a, b], options=(11, [g.between(0, 3)]))]
    for name in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        results.append(g.add(name, [a, b], Tensor((), bool)))
    return results


@case
def logic(g: Sketch) -> list[Tensor]:
    shape = g.shape(3)
    a, b = g.integers(shape, 0, 1, bool), g.integers(shape[:1], 0, 1, bool)
    x, y = g.real(shape), g.real(shape)
    return [
        g.add("LOGICAL_AND", [a, g.integers(shape[1:], 0, 1, bool)]),
        g.add("LOGICAL_OR", [a, g.integers(shape[2:], 0, 1, bool)]),
        g.add("LOGICAL_NOT", [a]),
        g.add("REDUCE_ANY", [a, [1]], a.like(()), (27, [])),
        g.add("REDUCE_ALL", [a, [-1]], a.like(()), (27, [True])),
        g.add("SELECT", [b, x, y], x.like()),
        g.add("SELECT_V2", [a, x, g.real(shape[1:])], x.like()),
        g.add("WHERE", [a], Tensor((), np.int64)),
    ]


@case
def of_one(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    x, positive = g.real(g.shape(3), -8, 8), g.real(g.shape(2), 0.1, 8)
    names = "ABS NEG SIGN FLOOR CEIL ROUND SQUARE EXP SIN COS ELU RELU_0_TO_1".split()
    results = [g.add(name, [x]) for name in names]
    results += [g.add(name, [positive]) for name in ("SQRT", "RSQRT", "LOG")]
    results += [g.add("FAKE_QUANT", [x], options=(58, [-3.1, 6.0, g.pick(4, 8), False]))]
    g.tolerance = 1e-7  # The largest is an exponential.
    return results


@case
def activation(g: Sketch) -> list[Tensor]:
    g.only(np.float32, np.int8)
    x = g.real(g.shape(4), -8, 8)
    results = [g.add(name, [x]) for name in "RELU RELU6 RELU_N1_TO_1 HARD_SWISH".split()]
    return [
        *results,
        g.add("LOGISTIC", [x], g.result(0, 255 / 256)),
        g.add("TANH", [x], g.result(-1, 127 / 128)),
        g.add("GELU", [x], options=(116, [g.pick(True, False)])),
        g.add("LEAKY_RELU", [x], options=(75, [0.2])),
        g.add("PRELU", [x, g.real([1, 1, x.shape[3]], is_constant=True)]),
    ]


@case
def conversion(g: Sketch) -> list[Tensor]:
    g.only(np.int8, np.uint8)
    x, floats = g.image(g.shape(4)), g.main.input(g.floats(g.shape(2), 0, 9))
    return [
        g.add("DEQUANTIZE", [x], Tensor()),
        g.add("QUANTIZE", [x], Tensor((), g.pick(np.int8, np.uint8), 0.011, 100)),
        g.add("QUANTIZE", [floats], g.result(0, 8)),
        g.add("CAST", [floats], Tensor((), g.pick(np.int32, np.uint8, np.int64, bool))),
    ]


@case
def reduction(g: Sketch) -> Tensor:
    name = g.each("MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
    g.only(np.float32, *([] if name == "REDUCE_PROD" else [np.int8]))
    x = g.image(g.shape(4))
    axes = g.pick([1, 2], [2, 1], [-1], [0, 3, 3], 1)
    result = g.result(-9, 9) if name == "SUM" else x.like(())
    return g.add(name, [x, axes], result, (27, [g.pick(True, False)]))


@case
def search(g: Sketch) -> list[Tensor]:
    x, kind = g.real(g.shape(3, 3, 9)), g.pick(np.int32, np.int64)
    tag = 2 if kind == np.int32 else 4
    floats = g.main.input(g.floats(g.shape(2)))
    return [
        g.add("ARG_MAX", [x, g.between(-3, 2)], Tensor((), kind), (40, [tag])),
        g.add("ARG_MIN", [x, constant([1], kind)], Tensor((), kind), (57, [tag])),
        *g.add("TOPK_V2", [x, 3], [x.like(()), Tensor((), np.int32)]),
        g.add("CUMSUM", [floats, -1], options=(102, [g.pick(True, False), g.pick(True, False)])),
    ]
