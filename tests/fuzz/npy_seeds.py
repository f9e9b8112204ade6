"""Arrays of each type, in each version, order and byte order, as NumPy writes them."""

import itertools
import sys
from pathlib import Path

import numpy as np

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1", "c8", "U2"]
SHAPES = [(), (3,), (2, 3), (2, 0, 1 << 40), (1, 2, 1, 2, 1, 2, 1, 2, 1, 2)]

for number, (code, shape) in enumerate(itertools.product(TYPES, SHAPES)):
    array = np.arange(np.prod(shape)).reshape(shape).astype("<>"[number % 2] + code)
    with Path(sys.argv[1], f"{number}.npy").open("wb") as file:
        ordered = array.copy(order="F") if number % 4 < 2 else array
        np.lib.format.write_array(file, ordered, (1 + number % 3, 0))
