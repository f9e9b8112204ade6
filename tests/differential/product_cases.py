"""The fused and the quantized products that ONNX Runtime's tools write, and quantization itself."""

import numpy as np
from draft import Draft, case, type_number
from onnx import TensorProto, helper

BYTES = (np.uint8, np.int8)


def codes(g: Draft, shape: list[int], dtype: type) -> np.ndarray:
    limits = np.iinfo(dtype)
    return g.integers(shape, dtype, limits.min, limits.max)


def nibbles(g: Draft, shape: list[int], is_signed: bool) -> str:
    """A constant of int4 or uint4."""
    values = g.integers(shape, np.int8, 0, 15) - 8 * is_signed
    kind = TensorProto.INT4 if is_signed else TensorProto.UINT4
    g.constants.append(helper.make_tensor(g.name(), kind, shape, values.ravel().tolist()))
    return str(g.constants[-1].name)


@case
def fused_conv(g: Draft) -> list[str]:
    inputs, outputs, size = g.size(), g.size(), g.between(3, 9)
    activation, parameters = g.pick(
        *[(name, None) for name in ("Relu", "Tanh", "Sigmoid")],
        ("LeakyRelu", [0.1]),
        ("Clip", [-1.0, 6.0]),
        ("HardSigmoid", [0.3, 0.4]),
    )
    residual = [g.operand(g.floats([1, outputs, size, size]))] if g.chance() else []
    g.tolerance = 1e-4
    return g.node(
        "com.microsoft.FusedConv",
        g.operand(g.floats([1, inputs, size, size])),
        g.constant(g.floats([outputs, inputs, 3, 3])),
        g.constant(g.floats([outputs])),
        *residual,
        pads=[1, 1, 1, 1],
        activation=activation,
        activation_params=parameters,
    )


@case
def fused_gemm(g: Draft) -> list[str]:
    rows, columns, depth, flips = g.size(), g.size(), g.size(), g.between(0, 1)
    activation = g.pick("Relu", "LeakyRelu", "Elu", "HardSigmoid", "Selu", "Softplus", "Softsign")
    return g.node(
        "com.microsoft.FusedGemm",
        g.operand(g.floats([rows, depth])),
        g.operand(g.floats([columns, depth] if flips else [depth, columns]), 0.7),
        g.operand(g.floats([columns]), 0.7),
        transB=flips,
        alpha=g.pick(None, 0.5),
        activation=activation,
        activation_alpha=0.3 if activation in ("LeakyRelu", "Elu", "HardSigmoid", "Selu") else None,
        activation_beta=0.4 if activation == "HardSigmoid" else None,
        activation_gamma=1.5 if activation == "Selu" else None,
    )


@case
def fused_matmul(g: Draft) -> list[str]:
    batch, (rows, columns, depth) = g.shape(g.between(1, 2), 8, 0), g.shape(3, empty=0)
    operands, settings = [], {}
    for name, matrix in (("A", [rows, depth]), ("B", [depth, columns])):
        flips, moves = g.between(0, 1), g.between(0, 1)
        first, last = matrix[::-1] if flips else matrix
        operands.append(g.floats([first, *batch, last] if moves else [*batch, first, last]))
        settings |= {f"trans{name}": flips, f"transBatch{name}": moves}
    names = [g.operand(x, 0.3) for x in operands]
    return g.node("com.microsoft.FusedMatMul", *names, alpha=g.pick(None, 0.125), **settings)


@case
def gemm_of_any_rank(g: Draft) -> list[str]:
    g.opset, g.judge = 29, "reference"
    a, flips, columns = g.floats(g.shape(g.between(1, 3), empty=0)), g.between(0, 1), g.size()
    b = g.operand(g.floats([a.shape[-2 if flips and a.ndim > 1 else -1], columns]), 0.6)
    return g.node("Gemm", g.operand(a), b, g.operand(g.floats([columns]), 0.6), transA=flips)


@case
def scales_in_either_order(g: Draft) -> list[str]:
    rows, depth = g.size(), g.size()
    columns = g.pick(rows, g.size())
    scales = [
        g.operand(g.floats(s, np.float32, 0.01, 0.1), 0.5)
        for s in ([], g.pick([columns], [1, columns]))
    ]
    return g.node(
        "com.microsoft.MatMulIntegerToFloat",
        g.operand(codes(g, [rows, depth], np.uint8)),
        g.constant(g.integers([depth, columns], np.int8, -63, 63)),  # The judge saturates on more.
        *scales[:: g.pick(1, -1)],
    )


@case
def quantize_precision(g: Draft) -> list[str]:
    g.opset, g.judge = 23, "reference"
    real, target = g.pick(np.float32, np.float16), g.pick(np.int16, np.uint16, np.int8)
    x, each = g.floats([3, 50], real, -100, 100), g.pick([], [50])
    scale = g.constant(g.floats(each, real, 0.01, 0.9))
    precision = g.pick(None, *map(type_number, (np.float16, np.float32)))
    zero = g.constant(np.zeros(each, target))
    return g.node("QuantizeLinear", g.operand(x), scale, zero, precision=precision)


@case
def dequantize_4_bits(g: Draft) -> list[str]:
    shape, is_signed = [g.size(), g.pick(16, 33, 64)], g.chance()
    block = g.pick(None, 16)
    each = [shape[0], -(-shape[1] // block)] if block else g.pick([], shape[1:])
    zero = [nibbles(g, each, is_signed)] if g.chance() else []
    scale = g.constant(g.floats(each, np.float32, 0.01, 1))
    weights = g.node(
        "DequantizeLinear", nibbles(g, shape, is_signed), scale, *zero, block_size=block
    )
    return g.node("MatMul", g.operand(g.floats([g.size(), shape[0]])), weights[0])


@case
def quantized_softmax(g: Draft) -> list[str]:
    dtype, g.codes_off = g.pick(*BYTES), 1
    x = codes(g, g.shape(g.between(2, 3), empty=0), dtype)
    return g.node(
        "com.microsoft.QLinearSoftmax",
        g.operand(x),
        g.constant(g.pick(0.02, 0.1), np.float32),
        g.constant(codes(g, [], dtype)),
        g.constant(1 / 256, np.float32),
        g.constant(np.iinfo(dtype).min, dtype),
        axis=g.between(-x.ndim, x.ndim - 1),
        opset=g.pick(11, 13),
    )


@case
def quantized_where(g: Draft) -> list[str]:
    dtype, shape, g.codes_off = g.pick(*BYTES), g.shape(3, empty=0), 1

    def coding() -> list[str]:
        return [g.constant(g.pick(0.05, 0.07), np.float32), g.constant(codes(g, [], dtype))]

    x, y = g.operand(codes(g, shape, dtype)), g.operand(codes(g, shape[1:], dtype))
    condition = g.operand(g.values(shape, np.bool_))
    return g.node("com.microsoft.QLinearWhere", condition, x, *coding(), y, *coding(), *coding())


@case
def quantized_lstm(g: Draft) -> list[str]:
    directions, units, features, dtype = (
        g.between(1, 2),
        g.pick(4, 16, 40),
        g.size(),
        g.pick(*BYTES),
    )
    each = g.pick([directions], [directions, 4 * units])
    middle = 128 if dtype == np.uint8 else 0
    weights = [
        g.integers([directions, n, 4 * units], dtype, middle - 60, middle + 60)
        for n in (features, units)
    ]
    codings = [
        g.constant(part)
        for _ in "wr"
        for part in (g.floats(each, np.float32, 0.002, 0.01), np.full(each, middle, dtype))
    ]
    g.tolerance = 5e-3  # A state that rounds to the neighbouring byte changes the later steps.
    return g.node(
        "com.microsoft.DynamicQuantizeLSTM",
        g.operand(g.floats([g.between(1, 6), g.between(1, 2), features])),
        *map(g.constant, weights),
        g.constant(g.floats([directions, 8 * units])),
        *[""] * 4,
        *codings,
        outputs=3,
        hidden_size=units,
        direction="bidirectional" if directions == 2 else g.pick("forward", "reverse"),
    )


@case
def block_product(g: Draft) -> list[str]:
    bits, block = g.pick(2, 4, 4, 4, 8), g.pick(16, 32, 32, 64, 128, 256)
    depth, columns = g.pick(16, 40, 96, 256, 600, 1100), g.pick(1, 7, 32, 50, 200)
    dtype, blocks = g.pick(np.float32, np.float32, np.float16), -(-depth // block)
    zeros = g.pick(
        None,
        codes(g, [columns, -(-blocks * bits // 8)], np.uint8),
        g.floats([columns, blocks], dtype, 0, 15) if bits == 4 else None,
    )
    level = g.pick(0, 1, 4)
    has_order = bits == 4 and depth % block == 0 and g.chance()
    if level == 4:
        g.tolerance = 2e-2  # It allows A to be rounded to 8 bits, in any way.
    return g.node(
        "com.microsoft.MatMulNBits",
        g.operand(g.floats([*g.pick([1], [2], [3], [2, 7], [1, 70]), depth], dtype), 0),
        g.constant(codes(g, [columns, blocks, block * bits // 8], np.uint8)),
        g.constant(g.floats([columns, blocks], dtype, -0.05, 0.05)),
        "" if zeros is None else g.constant(zeros),
        g.constant(np.arange(depth, dtype=np.int32) // block) if has_order else "",
        g.constant(g.floats([columns], dtype)) if g.chance() else "",
        K=depth,
        N=columns,
        bits=bits,
        block_size=block,
        accuracy_level=level,
    )


@case
def block_gather(g: Draft) -> list[str]:
    rows, block, has_zeros = g.pick(1, 5, 40), g.pick(16, 32), g.chance()
    length, bits, gathered, blocked = g.pick(16, 32, 48, 96), 4, 0, 1
    each = [rows, -(-length // block)]
    if g.chance():
        bits = g.pick(2, 4, 8)
        table = g.constant(codes(g, [rows, length * bits // 8], np.uint8))
        zeros = g.constant(codes(g, [rows, -(-each[1] * bits // 8)], np.uint8)) if has_zeros else ""
    else:
        is_signed, gathered, blocked = g.chance(), g.between(0, 1), g.between(0, 1)
        each = each if blocked == 1 else [-(-rows // block), length]
        table = nibbles(g, [rows, length], is_signed)
        zeros = nibbles(g, each, is_signed) if has_zeros else ""
    size = (rows, length)[gathered]
    return g.node(
        "com.microsoft.GatherBlockQuantized",
        table,
        g.input(
            g.integers(g.shape(g.between(1, 2), 30, 0), g.pick(np.int32, np.int64), -size, size - 1)
        ),
        g.constant(g.floats(each, g.pick(np.float32, np.float16))),
        zeros,
        bits=bits,
        block_size=block,
        gather_axis=gathered,
        quantize_axis=blocked,
    )
