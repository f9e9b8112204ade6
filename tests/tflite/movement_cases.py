"""The operators that move elements or tell shapes."""

import numpy as np
from sketch import Sketch, case
from tflite_file import Tensor, constant


@case
def views(g: Sketch) -> list[Tensor]:
    x = g.image([2, 1, g.between(2, 5), 6])
    moved = [("RESHAPE", [3, -1]), ("EXPAND_DIMS", g.between(-5, 4)), ("TILE", g.shape(4, 1, 2))]
    moved += [("TRANSPOSE", g.random.sample(range(4), 4)), ("REVERSE_V2", [g.between(0, 3)])]
    moved += [("BROADCAST_TO", [3, 2, 4, *x.shape[2:]])]
    return [
        *(g.add(name, [x, argument], x.like(())) for name, argument in moved),
        g.add("RESHAPE", [x], x.like(()), (17, [np.array([-1, 2], np.int32)])),
        g.add("SQUEEZE", [x], x.like(()), (30, [np.array(g.pick([], [-3]), np.int32)])),
        g.add("SLICE", [x, [1, 0, 1, 2], [1, -1, 1, g.pick(-1, 3)]], x.like(())),
    ]


@case
def strided_slice(g: Sketch) -> Tensor:
    x = g.image(g.shape(4, 3, 6))
    count = g.between(2, 4)
    shrunk = g.pick(0, 1 << g.between(0, count - 1))
    ellipsis, new_axis = g.pick((0, 0), (0, 0), (2, 0), (0, 1)) if not shrunk else (0, 0)
    strides = [1 if shrunk >> i & 1 else g.pick(1, 2, -1) for i in range(count)]
    begin = [g.pick(0, 1, -3) if step > 0 else -1 for step in strides]
    end = [g.pick(9, -1) if step > 0 else 0 for step in strides]
    masks = [g.between(0, 15) & ~shrunk, g.between(0, 15), ellipsis, new_axis, shrunk]
    first = g.main.input(np.array(begin, np.int32)) if g.seed % 3 == 0 else begin
    return g.add("STRIDED_SLICE", [x, first, end, strides], x.like(()), (32, masks))


@case
def join_and_split(g: Sketch) -> list[Tensor]:
    shape, axis = [6, 6, 6, 6], g.between(-4, 3)
    x = g.image(shape)
    y = g.real(shape, -0.5, 0.7) if g.kind == np.uint8 else g.image(shape)

    def parts(count: int) -> list[Tensor]:
        return [x.like(()) for _ in range(count)]

    return [
        g.add("CONCATENATION", [x, y, x], x.like(()), (10, [axis])),
        g.add("PACK", [x, x], x.like(()), (59, [2, axis])),
        *g.add("UNPACK", [x], parts(6), (64, [6, axis])),
        *g.add("SPLIT", [axis, x], parts(3), (35, [3])),
        *g.add("SPLIT_V", [x, g.pick([1, 5], [-1, 2]), axis], parts(2), (79, [2])),
    ]


@case
def pad(g: Sketch) -> list[Tensor]:
    x = g.image(g.shape(g.pick(2, 4, 4), 3, 5))
    pads = [g.shape(2, 0, 2) for _ in x.shape]
    return [
        g.add("PAD", [x, pads], x.like(())),
        g.add("PADV2", [x, pads, g.real([], is_constant=True)], x.like(())),
        g.add("MIRROR_PAD", [x, pads], x.like(()), (77, [g.pick(0, 1)])),
    ]


@case
def blocks(g: Sketch) -> list[Tensor]:
    x = g.image([6, 4, 6, 8])
    sizes, edges = g.pick(([2, 3], [[1, 1], [0, 3]]), ([3, 1], [[2, 0], [0, 0]]))
    row = g.real([2, 5, 3])
    return [
        g.add("DEPTH_TO_SPACE", [x], x.like(()), (94, [2])),
        g.add("SPACE_TO_DEPTH", [x], x.like(()), (19, [2])),
        g.add("SPACE_TO_BATCH_ND", [x, sizes, edges], x.like(())),
        g.add("BATCH_TO_SPACE_ND", [x, sizes, edges], x.like(())),
        g.add("SPACE_TO_BATCH_ND", [row, [2], [[1, 0]]], x.like(())),
    ]


@case
def gather(g: Sketch) -> list[Tensor]:
    x = g.real([3, 4, 5])
    table = g.weights([7, 6], 0, np.int8)
    return [
        g.add("GATHER", [x, g.integers(g.shape(2), 0, 2)], x.like(()), (23, [g.between(-3, 2)])),
        g.add("GATHER", [x, g.integers([3, 2], 0, 3)], x.like(()), (23, [1, 1])),
        g.add("GATHER_ND", [x, g.integers([4, g.between(1, 3)], 0, 2)], x.like(())),
        g.add("EMBEDDING_LOOKUP", [g.integers([5], 0, 6), table], Tensor()),
    ]


@case
def shapes(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    x = g.image(g.shape(4))
    sizes = g.add("SHAPE", [x], Tensor([4], np.int32), (55, [2]))
    on, off = g.real([]), g.real([])
    return [
        g.add("RANK", [x], Tensor((), np.int32)),
        g.add("FILL", [sizes, on], Tensor()),
        g.add("FILL", [[2, 3], constant(1.5, np.float32)], Tensor()),
        g.add("ZEROS_LIKE", [x]),
        g.add("RANGE", [g.integers([], -3, 3), 9, 2], Tensor((), np.int32)),
        g.add("BROADCAST_ARGS", [sizes, [3, 1, 1, 1, 1]], Tensor((), np.int32)),
        g.add(
            "ONE_HOT", [g.integers([2, 3], -2, 5), 4, on, off], Tensor(), (61, [g.between(-1, 2)])
        ),
        g.add("SCATTER_ND", [g.integers([6, 1], 0, 3), g.real([6, 2]), [4, 2]], Tensor()),
    ]
