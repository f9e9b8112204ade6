"""Detection, and MediaPipe's operators. LiteRT lacks some of those, and NumPy judges them."""

import numpy as np
from flat_buffer import flex_map
from sketch import Sketch, case
from tflite_file import Tensor, constant


def structure(*members: int) -> bytes:
    return np.array(members, np.int32).tobytes()


@case
def suppression(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    limits = [constant(value, np.float32) for value in (0.3, 0.4, 0)]
    inputs = [g.real([30, 4], 0, 1), g.real([30], 0, 1), g.pick(3, 40), *limits]
    indices, count = Tensor((), np.int32), Tensor((), np.int32)
    if g.pick(True, False):
        return g.add("NON_MAX_SUPPRESSION_V4", inputs[:5], [indices, count])
    return g.add("NON_MAX_SUPPRESSION_V5", inputs, [indices, Tensor(), count])


@case
def detection(g: Sketch) -> list[Tensor]:
    """LiteRT leaves the rows after the last box unset, so here there are always enough boxes."""
    g.only(np.float32)
    is_regular = g.pick(0, 1)
    options = {
        "max_detections": 5,
        "max_classes_per_detection": 1 if is_regular else g.pick(1, 2),
        "detections_per_class": g.pick(2, 100),
        "use_regular_nms": is_regular,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.2,
        "num_classes": 4,
    } | {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    anchors = np.hstack([g.floats([60, 2], 0, 1), g.floats([60, 2], 0.1, 0.4)])
    inputs = [
        g.real([1, 60, 4]),
        g.real([1, 60, g.pick(4, 5)], 0, 1),
        constant(anchors, np.float32),
    ]
    outputs = [Tensor() for _ in range(4)]
    return g.add("TFLite_Detection_PostProcess", inputs, outputs, flex_map(options))


@case
def data_after_the_flat_buffer(g: Sketch) -> list[Tensor]:
    g.appends_data = True
    return detection(g)


@case
def transposed_conv_with_bias(g: Sketch) -> Tensor:
    g.only(np.float32)
    g.uses_default_kernels = True
    height, width, kernel = *g.shape(2, 2, 6), g.pick(2, 3, 4)
    inputs = [g.real([1, height, width, 3]), g.weights([2, kernel, kernel, 3]), g.weights([2])]
    result = Tensor([1, 2 * height, 2 * width, 2])
    return g.add("Convolution2DTransposeBias", inputs, result, structure(1, 2, 2))


@case
def pool_and_unpool(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    x, options = g.real([1, 4, 6, 3]), structure(1, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    pooled = g.add("MaxPoolingWithArgmax2D", [x], [Tensor([1, 2, 3, 3]) for _ in range(2)], options)
    values = g.main.values[0]
    windows = values.reshape(2, 2, 3, 2, 3).transpose(0, 2, 4, 1, 3).reshape(1, 2, 3, 3, 4)
    best = windows.max(4)
    only_best = values * (values == best.repeat(2, 1).repeat(2, 2))
    g.expected = [best, (windows.argmax(4) + 0.1).astype(np.float32), only_best]
    return [*pooled, g.add("MaxUnpooling2D", pooled, x.like(), options)]


def interpolate(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The sum of all pixels, each weighted by a tent around the point."""
    rows = np.maximum(1 - abs(points[..., 1:] - np.arange(image.shape[1])), 0)
    columns = np.maximum(1 - abs(points[..., :1] - np.arange(image.shape[2])), 0)
    return np.einsum("nhwy,nhwx,nyxc->nhwc", rows, columns, image).astype(np.float32)


@case
def resampler(g: Sketch) -> Tensor:
    g.only(np.float32)
    inputs = [g.real([2, 5, 6, 3]), g.real([2, 3, 4, 2], -2, 7)]
    g.expected = [interpolate(*g.main.values)]
    return g.add("Resampler", inputs, Tensor())


@case
def second_look(g: Sketch) -> list[Tensor]:
    """The expected values treat points as complex numbers, so a turn is a product."""
    g.only(np.float32)
    marks, picture, found = g.real([1, 9, 3], 1, 9), g.real([1, 11, 12, 2]), g.real([1, 4, 3])
    size = {"output_width": 6, "output_height": 4}
    box = size | {"left_rotation_idx": 2, "right_rotation_idx": 5, "subset_idxs": [0, 2, 5, 7]}
    box |= {"scale_x": 1.5, "scale_y": 1.25, "target_rotation_radians": 0.25}
    matrix = g.add("Landmarks2TransformMatrix", [marks], Tensor([1, 4, 4]), flex_map(box))

    points = g.main.values[0][0] @ [1, 1j, 0]
    turn = np.exp(1j * (np.angle(points[5] - points[2]) - 0.25))
    upright = points[[0, 2, 5, 7]] / turn
    centre = complex(*[(part.min() + part.max()) / 2 for part in (upright.real, upright.imag)])

    def in_picture(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        across, down = np.ptp(upright.real) * 1.5, np.ptp(upright.imag) * 1.25
        moved = turn * (centre + (x / 6 - 0.5) * across + 1j * (y / 4 - 0.5) * down)
        return np.stack([moved.real, moved.imag], -1)

    grid = in_picture(*np.meshgrid(np.arange(6) + 0.5, np.arange(4) + 0.5))[None] - 0.5
    is_inside = ((grid >= 0) & (grid <= [11, 10])).all(-1, keepdims=True)
    x, y, z = np.moveaxis(g.main.values[2], -1, 0)
    mapped = np.dstack([in_picture(x, y), z]).astype(np.float32)
    g.expected = [interpolate(g.main.values[1], grid) * is_inside, mapped]
    return [
        g.add("TransformTensorBilinear", [picture, matrix], Tensor(), flex_map(size)),
        g.add("TransformLandmarks", [found, matrix]),
    ]
