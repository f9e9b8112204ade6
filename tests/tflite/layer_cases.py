"""Convolutions, products, pools, resizing, normalization and the ways to store weights."""

import numpy as np
from sketch import Sketch, case
from tflite_file import BFLOAT16, INT4, Tensor, constant


def picture(g: Sketch, channels: int) -> Tensor:
    return g.image([g.between(1, 2), *g.shape(2, 7, 12), channels])


@case
def conv(g: Sketch) -> Tensor:
    groups = g.pick(1, 1, 2) if g.kind != np.uint8 else 1
    inputs, outputs = g.between(1, 20), groups * g.between(1, 20)
    x = picture(g, groups * inputs)
    w = g.weights([outputs, *g.shape(2, 1, 3), inputs], 0)
    options = [g.pick(0, 1), *g.shape(2, 1, 2), g.between(0, 3), *g.shape(2, 1, 2)]
    return g.add("CONV_2D", [x, w, g.bias(outputs, x, w)], g.result(-9, 9), (1, options))


@case
def depthwise(g: Sketch) -> Tensor:
    channels, times = g.between(1, 40), g.pick(1, 1, 3)
    x = picture(g, channels)
    w = g.weights([1, *g.shape(2, 1, 4), channels * times], 3)
    options = [g.pick(0, 1), *g.shape(2, 1, 2), times, g.between(0, 3), *g.shape(2, 1, 2)]
    bias = g.bias(channels * times, x, w)
    return g.add("DEPTHWISE_CONV_2D", [x, w, bias], g.result(-4, 4), (2, options))


@case
def conv_3d(g: Sketch) -> Tensor:
    g.only(np.float32)
    x, w = g.real([1, *g.shape(3, 5, 7), 3]), g.weights([*g.shape(3, 1, 3), 3, 4])
    options = [g.pick(0, 1), *g.shape(3, 1, 2), g.between(0, 3), *g.shape(3, 1, 2)]
    return g.add("CONV_3D", [x, w, g.bias(4, x, w)], Tensor(), (106, options))


@case
def transposed_conv(g: Sketch) -> Tensor:
    sizes, kernel, strides = g.shape(2, 5, 12), g.shape(2, 1, 4), g.shape(2, 1, 3)
    padding = g.pick(0, 1)
    axes = zip(sizes, kernel, strides, strict=True)
    x = g.image([1, *[(size - (k if padding else 1)) // s + 1 for size, k, s in axes], 5])
    w = g.weights([6, *kernel, 5], 0)
    shape = [1, *sizes, 6]
    given = g.main.input(np.array(shape, np.int32)) if g.seed % 3 == 0 else shape
    options = (49, [padding, strides[1], strides[0]])
    return g.add("TRANSPOSE_CONV", [given, w, x, g.bias(6, x, w)], g.result(-6, 6), options)


@case
def fully_connected(g: Sketch) -> Tensor:
    depth, outputs = g.between(1, 70), g.between(1, 40)
    x, w = g.real([*g.shape(g.between(1, 3)), depth]), g.weights([outputs, depth], 0)
    bias = g.pick(None, g.bias(outputs, x, w))
    options = (8, [g.between(0, 3), 0, g.pick(True, False)])
    return g.add("FULLY_CONNECTED", [x, w, bias], g.result(-8, 8), options)


@case
def hybrid(g: Sketch) -> Tensor:
    """int8 or int4 weights with float activations, which each runtime rounds in its own way."""
    g.only(np.float32)
    g.tolerance = 0.02
    depth, outputs = 2 * g.between(8, 150), g.between(8, 40)
    x, w = g.real([g.between(1, 9), depth]), g.weights([outputs, depth], 0, np.int8)
    if g.seed % 3 == 0:
        w.type, w.data = INT4, w.data[: depth * outputs // 2]
    return g.add("FULLY_CONNECTED", [x, w, g.bias(outputs, x, w)], Tensor(), (8, [g.pick(0, 1)]))


@case
def wide_activations(g: Sketch) -> Tensor:
    """int16 activations, with int8 weights and an int64 bias."""
    x = g.main.input(g.numbers.integers(-30000, 30000, [1, 6, 6, 4]).astype(np.int16), scale=3e-5)
    w = g.weights([5, 3, 3, 4], 0, np.int8)
    bias = constant(g.numbers.integers(-99999, 99999, [5]), np.int64, scale=w.scale * 3e-5)
    return g.add("CONV_2D", [x, w, bias], Tensor((), np.int16, 3e-4), (1, [0, 1, 1]))


@case
def narrow_weights(g: Sketch) -> Tensor:
    g.only(np.float32)
    x, values = g.real([2, 9]), g.floats([4, 9]).astype(np.float16)
    if g.seed % 2 == 0:
        w = g.add("DEQUANTIZE", [constant(values, np.float16)], Tensor([4, 9]))
    else:
        halves = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        w = g.add("CAST", [Tensor([4, 9], BFLOAT16, data=halves.tobytes())], Tensor([4, 9]))
    return g.add("FULLY_CONNECTED", [x, w, None], Tensor(), (8, []))


@case
def sparse_weights(g: Sketch) -> Tensor:
    g.only(np.float32)
    block = g.pick(1, 4)
    kept = g.numbers.random([6, 3]) < 0.5
    kept[0, 0] = True
    width, kind = g.pick((1, np.int32), (2, np.uint16), (3, np.uint8))
    starts = np.concatenate([[0], kept.sum(1).cumsum()]).astype(kind)
    rows = {0: 1, 2: width, 3: {0: starts}, 4: width, 5: {0: kept.nonzero()[1].astype(kind)}}
    levels = [{1: 6}, rows, {1: block}][: 2 + (block > 1)]
    sparsity = {
        0: np.arange(len(levels), dtype=np.int32),
        1: np.array([1], np.int32) if block > 1 else None,
        2: levels,
    }
    data = g.floats([kept.sum() * block]).tobytes()
    stored = Tensor([6, 3 * block], data=data, fields={6: sparsity})
    return g.add("ADD", [g.real([6, 3 * block]), g.add("DENSIFY", [stored])])


@case
def batch_matmul(g: Sketch) -> Tensor:
    g.only(np.float32, np.int8)
    (m, n, k), flips = g.shape(3, 1, 9), [g.pick(True, False), g.pick(True, False)]
    a = g.real([2, 3, *([k, m] if flips[0] else [m, k])])
    b = g.real([g.pick(1, 3), *([n, k] if flips[1] else [k, n])], is_constant=g.pick(True, False))
    return g.add("BATCH_MATMUL", [a, b], g.result(-4, 4), (101, flips))


@case
def pool(g: Sketch) -> Tensor:
    name = g.pick("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D" if g.is_float else "MAX_POOL_2D")
    x = picture(g, g.between(1, 20))
    options = [g.pick(0, 1), *g.shape(2, 1, 3), *g.shape(2, 1, 4), g.between(0, 3)]
    return g.add(name, [x], x.like(()), (5, options))


@case
def resize(g: Sketch) -> Tensor:
    g.codes_off = 2  # LiteRT's integer kernel has weights of only ten bits.
    x = g.image([1, g.pick(1, 2, 5, 9), g.pick(2, 3, 5), g.between(1, 20)])
    flags = list(g.pick((False, False), (True, False), (False, True)))
    # With these sizes no position comes so close to a tie that rounding could move it.
    sizes = [g.pick(1, 2, 4, 8, 16), g.pick(2, 4, 8)] if not flags[0] else [g.pick(3, 5, 17), 9]
    if g.pick(True, False):
        return g.add("RESIZE_BILINEAR", [x, sizes], x.like(()), (15, [None, None, *flags]))
    return g.add("RESIZE_NEAREST_NEIGHBOR", [x, sizes], x.like(()), (74, flags))


@case
def softmax(g: Sketch) -> Tensor:
    x = g.real(g.shape(g.between(1, 4)), -4, 4)
    if g.is_float and g.pick(True, False):
        return g.add("LOG_SOFTMAX", [x])
    return g.add("SOFTMAX", [x], g.result(0, 255 / 256), (9, [g.pick(1.0, 0.5)]))


@case
def normalization(g: Sketch) -> Tensor:
    g.only(np.float32)
    g.uses_default_kernels = True  # The reference kernel leaves out the last channel of a window.
    x = picture(g, g.between(1, 9))
    if g.pick(True, False):
        return g.add("L2_NORMALIZATION", [x], options=(12, []))
    return g.add(
        "LOCAL_RESPONSE_NORMALIZATION", [x], options=(13, [g.between(0, 3), 1.5, 0.3, 0.7])
    )


@case
def fourier(g: Sketch) -> Tensor:
    g.only(np.float32)
    lengths = [g.pick(1, 4), g.pick(8, 16)]
    x = g.real([3, lengths[0], g.between(6, 18)])
    bins = lengths[1] // 2 + 1
    spectrum = g.add("RFFT2D", [x, lengths], Tensor([3, lengths[0], bins], np.complex64))
    rows = g.add("RESHAPE", [spectrum, [-1, bins]], Tensor([3 * lengths[0], bins], np.complex64))
    return g.add(g.pick("COMPLEX_ABS", "REAL", "IMAG"), [rows], Tensor())
