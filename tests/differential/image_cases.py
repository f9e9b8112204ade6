"""Pooling, resampling and the operators that spread windows over an image."""

from typing import Any

import numpy as np
from draft import Draft, case


def image(g: Draft, rank: int, least: int = 1) -> list[int]:
    return [g.between(1, 2), g.size(), *(g.between(least, 12 - 2 * rank) for _ in range(rank))]


def window(g: Draft, rank: int, most: int = 3) -> dict[str, Any]:
    kernel = [g.between(1, most) for _ in range(rank)]
    return {
        "kernel_shape": kernel,
        "strides": [g.between(1, 3) for _ in range(rank)],
        "pads": [g.between(0, size - 1) for size in kernel * 2],
    }


@case
def lp_pool(g: Draft) -> list[str]:
    rank, p = g.between(1, 3), g.pick(None, 1, 2, 3)
    x = g.operand(g.floats(image(g, rank, 3)))
    if g.chance(0.3):
        return g.node("GlobalLpPool", x, p=p)
    return g.node("LpPool", x, p=p, **window(g, rank))


@case
def short_input(g: Draft) -> list[str]:
    """The window is larger than the image."""
    g.open_inputs = True
    rank, kernel = g.between(1, 2), g.between(4, 8)
    x = g.input(g.floats([1, g.size(), *(g.between(1, kernel) for _ in range(rank))]))
    op = g.pick("MaxPool", "AveragePool", "AveragePool", "LpPool")
    return g.node(
        op,
        x,
        kernel_shape=[kernel] * rank,
        strides=[g.pick(kernel, 3)] * rank,
        ceil_mode=g.pick(0, 0, 1),
        count_include_pad=g.between(0, 1) if op == "AveragePool" else None,
    )


@case
def max_unpool(g: Draft) -> list[str]:
    rank = g.between(1, 3)
    shape = image(g, rank, 2)
    settings = {"kernel_shape": [2] * rank, "strides": [2] * rank}
    pooled = g.node("MaxPool", g.operand(g.floats(shape)), outputs=2, **settings)
    return g.node("MaxUnpool", *pooled, g.setting(shape), **settings)


@case
def resize_corners(g: Draft) -> list[str]:
    x = g.operand(g.floats(image(g, 2, 3)))
    mapping = g.pick("align_corners", "tf_crop_and_resize")
    roi = g.constant([0, 0, 0.1, 0.2, 1, 1, 0.9, 0.7], np.float32)
    scales = g.constant([1, 1, g.pick(0.5, 0.7, 1.3, 2.5), g.pick(0.5, 0.7, 1.5)], np.float32)
    g.tolerance = 1e-4
    mode = g.pick("linear", "cubic")
    return g.node("Resize", x, roi, scales, mode=mode, coordinate_transformation_mode=mapping)


@case
def grid_sample(g: Draft) -> list[str]:
    rank, mode = g.between(2, 3), g.pick("linear", "nearest", "cubic")
    shape = image(g, rank)
    positions = [shape[0], *image(g, rank)[2:], rank]
    reach, dtype = g.pick(1.0, 1.3, 4.0), g.pick(np.float32, np.float32, np.float64)
    g.tolerance = 1e-4
    return g.node(
        "GridSample",
        g.operand(g.floats(shape, dtype)),
        g.operand(g.floats(positions, dtype, -reach, reach)),
        mode=mode,
        padding_mode=g.pick("zeros", "border", "reflection"),
        align_corners=g.between(0, 1),
    )


@case
def affine_grid(g: Draft) -> list[str]:
    rank = g.between(2, 3)
    size = image(g, rank, 2)
    theta = g.operand(g.floats([size[0], rank, rank + 1]))
    return g.node("AffineGrid", theta, g.setting(size), align_corners=g.between(0, 1))


@case
def roi_align(g: Draft) -> list[str]:
    g.opset, g.tolerance = g.pick(10, 16), 1e-4
    shape, count = [2, g.pick(1, 8, 130), g.between(1, 30), g.between(1, 30)], g.pick(0, 1, 5)
    corners = g.floats([count, 2], np.float32, -4, 25)
    boxes = np.hstack([corners, corners + g.floats([count, 2], np.float32, 0.1, g.pick(3, 40))])
    mapping = g.pick(None, "half_pixel", "output_half_pixel") if g.opset >= 16 else None
    return g.node(
        "RoiAlign",
        g.operand(g.floats(shape)),
        g.operand(boxes),
        g.operand(g.integers([count], np.int64, 0, 1)),
        coordinate_transformation_mode=mapping,
        mode=g.pick("avg", "avg", "max"),
        output_height=g.between(1, 4),
        output_width=g.between(1, 4),
        sampling_ratio=g.pick(0, 0, 2, 3),
        spatial_scale=g.pick(1.0, 0.5),
    )


@case
def col2im(g: Draft) -> list[str]:
    rank = g.between(2, 3)
    if rank == 3:
        g.judge = "reference"  # ONNX Runtime then takes the pads at the start for those at the end.
    batch, channels, *sizes = image(g, rank, 5)
    settings = window(g, rank)
    block, dilations = settings.pop("kernel_shape"), [g.between(1, 2) for _ in range(rank)]
    padded = np.add(sizes, np.reshape(settings["pads"], (2, rank)).sum(0))
    blocks = (padded - np.multiply(dilations, np.subtract(block, 1)) - 1) // settings["strides"] + 1
    x = g.operand(g.floats([batch, channels * int(np.prod(block)), int(blocks.prod())]))
    return g.node("Col2Im", x, g.setting(sizes), g.setting(block), dilations=dilations, **settings)
