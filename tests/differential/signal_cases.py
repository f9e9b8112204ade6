"""Fourier transforms, their windows and mel filters."""

import numpy as np
from draft import Draft, case, type_number

# Powers of two, small and large primes, and lengths that are too long for one tile.
LENGTHS = (1, 2, 3, 8, 15, 20, 31, 37, 64, 100, 254, 400, 1024, 1031, 6000, 16384)


@case
def dft(g: Draft) -> list[str]:
    g.opset, g.judge, g.tolerance = g.pick(17, 20), "reference", 3e-5
    inverse, onesided, length = g.between(0, 1), g.between(0, 1), g.pick(*LENGTHS)
    shape = g.shape(g.between(2, 3), 40, 0)
    axis = g.between(1, len(shape) - 1)
    shape[axis] = length + 1 if inverse and onesided else length
    parts = 1 + inverse if onesided else g.between(1, 2)
    x = g.operand(g.floats([*shape, parts], g.pick(np.float32, np.float32, np.float64)))
    size = g.setting(g.pick(length + 3, max(length - 2, 1))) if g.chance(0.4) else ""
    if g.opset == 17:
        return g.node("DFT", x, size, axis=axis, inverse=inverse, onesided=onesided)
    return g.node("DFT", x, size, g.setting(axis), inverse=inverse, onesided=onesided)


@case
def stft(g: Draft) -> list[str]:
    length, hop = g.pick(*LENGTHS[1:-3]), g.pick(1, 5, 160)
    g.tolerance = 2e-4  # ONNX Runtime's own transform of an odd length is no better.
    x = g.floats([g.between(1, 2), length + hop * g.between(0, 20) + g.between(0, 3), 1])
    window = g.operand(g.floats([length]), 0.7) if g.chance(0.7) else ""
    stated = g.setting(length) if not window or g.chance() else ""
    return g.node("STFT", g.operand(x), g.setting(hop), window, stated, onesided=g.between(0, 1))


@case
def windows(g: Draft) -> list[str]:
    return g.node(
        g.pick("HannWindow", "HammingWindow", "BlackmanWindow"),
        g.setting(g.pick(3, 10, 400), g.pick(np.int32, np.int64)),
        periodic=g.between(0, 1),
        output_datatype=g.pick(None, type_number(np.float64)),
    )


@case
def mel_filters(g: Draft) -> list[str]:
    sizes = (g.pick(4, 40, 80), g.pick(64, 400, 512), 16000)
    edges = (g.pick(0, 20, 125), g.pick(3800, 7600))
    settings = [*map(g.setting, sizes), *(g.setting(edge, np.float32) for edge in edges)]
    return g.node("MelWeightMatrix", *settings)
