"""Element-wise functions, normalizations, reductions and the operators that move elements."""

import numpy as np
from draft import Draft, case, type_number

FLOATS = (np.float32, np.float32, np.float16, np.float64)
INTEGERS = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)


@case
def functions(g: Draft) -> list[str]:
    g.opset, g.judge = 29, "reference"
    op, low, high = g.pick(
        *[(op, -0.99, 0.99) for op in ("Asin", "Acos", "Atanh")],
        *[(op, -5, 5) for op in ("Sinh", "Cosh", "Asinh", "Expm1")],
        *[(op, -1e-6, 1e-6) for op in ("Expm1", "Log1p")],
        ("Acosh", 1, 50),
        ("Log1p", -0.99, 50),
    )
    return g.node(op, g.operand(g.floats(g.shape(g.between(0, 3)), g.pick(*FLOATS), low, high)))


@case
def activations(g: Draft) -> list[str]:
    g.opset, g.judge = 29, "reference"
    shape, dtype = g.shape(g.between(1, 3), empty=0), g.pick(*FLOATS)
    op, count, attributes = g.pick(
        ("ThresholdedRelu", 1, {"alpha": g.pick(None, 0.25)}),
        ("Shrink", 1, {"bias": g.pick(None, 0.5), "lambd": g.pick(None, 1.25)}),
        ("Swish", 1, {"alpha": g.pick(None, 1.5)}),
        ("SwiGLU", 2, {"alpha": g.pick(None, 0.5)}),
        ("GeGLU", 2, {"approximate": g.pick(None, "tanh")}),
    )
    g.tolerance = 1e-4
    return g.node(op, *(g.operand(g.floats(shape, dtype)) for _ in range(count)), **attributes)


@case
def gelus(g: Draft) -> list[str]:
    x = g.floats(g.shape(g.between(1, 3), empty=0))
    op = g.pick("Gelu", "FastGelu", "BiasGelu", "QuickGelu")
    has_bias = op == "BiasGelu" or (op == "FastGelu" and g.chance())
    bias = [g.operand(g.floats(x.shape[-1:]), 0.7)] if has_bias else []
    alpha = g.pick(None, 1.0, 0.5) if op == "QuickGelu" else None
    return g.node(f"com.microsoft.{op}", g.operand(x), *bias, alpha=alpha)


@case
def bits(g: Draft) -> list[str]:
    g.opset, g.judge = 29, "reference"
    shape, dtype = g.shape(g.between(1, 3)), g.pick(*INTEGERS)
    x, y = (g.integers(s, dtype, -(2**62), 2**62) for s in (shape, shape[g.between(0, 1) :]))
    op = g.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "BitShift")
    if op == "BitShift":
        shifts = g.operand(g.integers(y.shape, dtype, -2, 8 * x.itemsize + 2))
        return g.node(op, g.operand(x), shifts, direction=g.pick("LEFT", "RIGHT"))
    return g.node(op, g.operand(x), *([] if op == "BitwiseNot" else [g.operand(y)]))


@case
def float_modulo(g: Draft) -> list[str]:
    g.opset, g.judge = 28, "reference"
    shape, dtype = g.shape(2), g.pick(*FLOATS)
    return g.node(
        "Mod", g.operand(g.floats(shape, dtype, -9, 9)), g.operand(g.floats(shape, dtype))
    )


@case
def mixed_precision(g: Draft) -> list[str]:
    """A float16 input must not round a result that the model computes in float32."""
    shape = g.shape(2, empty=0)
    single = g.operand(g.floats(shape, np.float32, 1, 2))
    half = g.node("Neg", g.operand(g.floats(shape, np.float16)))[0]
    way = g.pick("power", "choice", "resize", "one hot")
    if way == "power":
        result = g.node("Abs", g.node("Pow", single, half)[0])[0]
    elif way == "choice":
        less = g.node("Less", half, g.constant(0, np.float16))[0]
        result = g.node("Where", less, single, g.node("Sqrt", single)[0])[0]
    elif way == "resize":
        g.judge = "reference"
        result = g.node(
            "Resize", single, g.constant([0, 0, 1, 1], np.float16), g.constant([1, 2], np.float32)
        )[0]
    else:
        g.judge = "reference"
        indices = g.constant([0, 1], np.float16)
        result = g.node("OneHot", indices, g.constant(3), g.input(g.floats([2])))[0]
    return g.node("CastLike", single, result)


@case
def small_logarithms(g: Draft) -> list[str]:
    """One element dominates each line, so the logarithm of their sum is tiny."""
    length, axis = g.pick(2, 5, 16, 33, 40_000), g.between(0, 1)
    x = g.floats([g.pick(1, 3, 17), length], np.float32, -40, -30)
    x[:, 0] = 0
    stored = g.operand(x if axis == 1 else x.T.copy())
    g.tolerance = 1e-4
    exact = np.log1p(np.exp(x[:, 1:].astype(np.float64)).sum(1)).astype(np.float32)
    if g.chance():
        found = g.node("ReduceLogSumExp", stored, g.constant([axis]), keepdims=0)[0]
    else:
        logarithms = g.node("LogSoftmax", stored, axis=axis)[0]
        found = g.node("Neg", g.node("Gather", logarithms, g.constant(0), axis=axis)[0])[0]
    ratio = g.node("Div", found, g.constant(exact))[0]
    g.expected = [np.ones_like(exact)]
    return [ratio]


@case
def hardmax(g: Draft) -> list[str]:
    g.opset = g.pick(11, 13)
    x = g.integers(g.shape(g.between(1, 4), empty=0), np.float32, -3, 3)
    return g.node("Hardmax", g.operand(x), axis=g.between(-x.ndim, x.ndim - 1))


@case
def mean_variance(g: Draft) -> list[str]:
    g.opset, g.judge, g.tolerance = 29, "reference", 1e-4
    x = g.floats([size + 2 for size in g.shape(4, 500, 0)], g.pick(*FLOATS))
    axes = g.pick(None, [1], [-1, 2])
    return g.node("MeanVarianceNormalization", g.operand(x), axes=axes, epsilon=g.pick(None, 0.5))


@case
def skip_norms(g: Draft) -> list[str]:
    shape = [*g.shape(2, 60, 0), g.pick(4, 17, 64, 100)]
    dtype = g.pick(np.float32, np.float32, np.float16)
    op = g.pick("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    skip = g.floats(g.pick(shape, [1, *shape[1:]], shape[1:]), dtype)
    vectors = [g.operand(g.floats(shape[-1:], dtype), 0.7) for _ in range(3)]
    inputs = vectors[: g.between(1, 2 if "Simplified" in op else 3)]
    x = g.operand(g.floats(shape, dtype))
    names = g.node(f"com.microsoft.{op}", x, g.operand(skip), *inputs, outputs=4, epsilon=1e-5)
    g.nodes[-1].output[1:3] = ["", ""]
    return [names[0], names[3]]


@case
def simplified_norm(g: Draft) -> list[str]:
    x = g.floats(g.shape(3, empty=0))
    axis = g.pick(-1, 1)
    scale = g.operand(g.floats(x.shape[axis:]), 0.7)
    return g.node("SimplifiedLayerNormalization", g.operand(x), scale, axis=axis, epsilon=1e-3)


@case
def cumulative_product(g: Draft) -> list[str]:
    g.opset, g.judge = 26, "reference"
    shape = g.shape(g.between(1, 3), empty=0)
    x = g.pick(
        g.floats(shape, g.pick(np.float32, np.float64), 0.5, 1.5),
        g.integers(shape, np.int64, -2, 2),
    )
    axis = g.setting(g.between(-x.ndim, x.ndim - 1))
    return g.node("CumProd", g.operand(x), axis, exclusive=g.between(0, 1), reverse=g.between(0, 1))


@case
def eye_like(g: Draft) -> list[str]:
    g.judge = "reference"
    x = g.values(g.shape(2), g.pick(*FLOATS, np.int32))
    dtype = g.pick(None, *map(type_number, (np.float16, np.uint8, np.int64, np.bool_)))
    return g.node("EyeLike", g.operand(x), dtype=dtype, k=g.between(-5, 5))


@case
def compress(g: Draft) -> list[str]:
    x = g.values(g.shape(g.between(1, 3)), g.pick(*FLOATS, np.int8, np.int64))
    axis = g.pick(None, g.between(-x.ndim, x.ndim - 1))
    length = (x.size if axis is None else x.shape[axis]) + g.pick(0, 0, -1, 1)
    return g.node(
        "Compress", g.operand(x), g.operand(g.values([max(length, 0)], np.bool_), 0.4), axis=axis
    )


@case
def reverse_sequence(g: Draft) -> list[str]:
    x = g.values(g.shape(g.between(2, 4), empty=0), g.pick(*FLOATS, np.uint8))
    time = g.between(0, 1)
    lengths = g.operand(g.integers([x.shape[1 - time]], np.int64, 1, x.shape[time]), 0.3)
    return g.node("ReverseSequence", g.operand(x), lengths, time_axis=time, batch_axis=1 - time)


@case
def scatter_mean(g: Draft) -> list[str]:
    g.opset, g.judge = 29, "reference"
    dtype, shape = g.pick(*FLOATS, np.int8, np.int32, np.uint64), g.shape(2, empty=0)
    data, count = g.operand(g.values(shape, dtype)), g.size()
    updates = g.operand(g.values([count, shape[1]], dtype))
    op, columns = g.pick(("ScatterElements", shape[1]), ("ScatterND", 1))
    indices = g.integers([count, columns], g.pick(np.int32, np.int64), -shape[0], shape[0] - 1)
    return g.node(op, data, g.operand(indices, 0.4), updates, reduction="mean")


@case
def old_scatter(g: Draft) -> list[str]:
    g.opset = 10
    shape = g.shape(2, empty=0)
    indices = g.constant(g.integers([shape[0], 1], np.int64, 0, shape[1] - 1))
    return g.node(
        "Scatter", g.operand(g.floats(shape)), indices, g.operand(g.floats([shape[0], 1])), axis=1
    )


@case
def placeholders(g: Draft) -> list[str]:
    """Exporters start a list as an empty tensor, whose shape need not fit the later entries."""
    shape = g.shape(g.between(1, 3), empty=0)
    empty = g.shape(len(shape))
    axis = g.between(0, len(shape) - 1)
    empty[axis] = 0
    parts = [g.operand(g.floats(s)) for s in g.pick((empty, shape), (shape, empty, shape))]
    g.open_inputs = True
    return g.node("Concat", *parts, axis=axis)


@case
def lists_of_one(g: Draft) -> list[str]:
    """Where the specification asks for a scalar or a list, exporters write either."""
    g.open_inputs = True

    def one(value: float, dtype: type = np.int64) -> str:
        return g.input(np.full(g.pick((), (1,)), value, dtype))

    x = g.input(g.floats([3, 4]))
    scalar = g.input(g.floats([]))
    op, *inputs = g.pick(
        ("Range", one(1), one(9), one(2)),
        ("Clip", x, one(-1, np.float32), one(1, np.float32)),
        ("PRelu", scalar, one(0.5, np.float32)),
        ("Pad", x, g.constant([1, 0, 0, 1]), one(7, np.float32)),
        ("CumSum", x, one(1)),
        ("Trilu", x, one(1)),
        ("Unsqueeze", x, one(0)),
        ("Expand", scalar, one(3)),
        ("Concat", one(1), one(2)),
        ("OneHot", g.constant([0, 2]), one(3), g.constant([0, 1], np.float32)),
        ("QuantizeLinear", x, one(0.1, np.float32), one(3, np.uint8)),
        ("DequantizeLinear", one(9, np.uint8), one(0.1, np.float32), one(3, np.uint8)),
    )
    return g.node(op, *inputs, axis=0 if op == "Concat" else None)
