"""What the files `*_cases.py` here describe their seeded models with.

A case is a function that adds inputs and operators to a Sketch, and returns the outputs. Each model
is either float32, int8 or uint8, and `real`, `weights` and `result` make tensors of that kind.
"""

import importlib
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tflite_file import Tensor, TfliteFile, constant

CASES: dict[str, Callable[["Sketch"], Any]] = {}


def case(function: Callable[["Sketch"], Any]) -> Callable[["Sketch"], Any]:
    CASES[function.__name__] = function
    return function


class Sketch(TfliteFile):
    def __init__(self, name: str, seed: int) -> None:
        super().__init__()
        self.random = random.Random(f"{name}.{seed}")
        self.numbers = np.random.default_rng(self.random.getrandbits(32))
        self.kind = [np.float32, np.int8, np.float32, np.uint8][seed % 4]
        self.seed = seed
        self.add = self.main.add
        self.tolerance = 2e-5  # Of the largest float.
        self.codes_off = 1
        self.uses_default_kernels = False  # In place of the reference ones.
        self.expected: list[np.ndarray] | None = None  # For operators that LiteRT lacks.
        outputs = CASES[name](self)
        self.main.outputs = outputs if isinstance(outputs, list) else [outputs]

    @property
    def is_float(self) -> bool:
        return self.kind == np.float32

    def only(self, *kinds: Any) -> None:
        self.kind = self.kind if self.kind in kinds else kinds[0]

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def each(self, *choices: Any) -> Any:
        """Takes them in turn, from seed to seed, so that each comes up with every kind."""
        return choices[(self.seed // 4 * 5 + self.seed % 4 * 7) % len(choices)]

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def shape(self, rank: int, least: int = 1, most: int = 5) -> list[int]:
        return [self.between(least, most) for _ in range(rank)]

    def floats(self, shape: Sequence[int], low: float = -1, high: float = 1) -> np.ndarray:
        return self.numbers.uniform(low, high, shape).astype(np.float32)

    def result(self, low: float = -1, high: float = 1, shape: Sequence[int] = ()) -> Tensor:
        """A tensor whose codes cover that range."""
        if self.is_float:
            return Tensor(shape)
        scale = (high - min(low, 0)) / 255
        zero = np.iinfo(self.kind).min - round(min(low, 0) / scale)
        return Tensor(shape, self.kind, scale, zero)

    def real(
        self, shape: Sequence[int], low: float = -1, high: float = 1, is_constant: bool = False
    ) -> Tensor:
        form, values = self.result(low, high), self.floats(shape, low, high)
        if not self.is_float:
            limits = np.iinfo(self.kind)
            values = np.clip(np.round(values / form.scale) + form.zero, limits.min, limits.max)
        if is_constant:
            return constant(values, self.kind, scale=form.scale, zero=form.zero)
        return self.main.input(np.asarray(values, self.kind), scale=form.scale, zero=form.zero)

    def integers(self, shape: Sequence[int], low: int, high: int, kind: Any = np.int32) -> Tensor:
        return self.main.input(np.asarray(self.numbers.integers(low, high + 1, shape), kind))

    def image(self, shape: Sequence[int]) -> Tensor:
        """An input that may have passed a pool of one pixel, and so be held channels-first."""
        x = self.real(shape)
        if len(shape) != 4 or self.pick(True, False):
            return x
        return self.add("MAX_POOL_2D", [x], options=(5, [1, 1, 1, 1, 1]))

    def weights(self, shape: Sequence[int], axis: int | None = None, kind: Any = None) -> Tensor:
        """int8 weights are symmetric, and may have a scale for each position along `axis`."""
        if (kind or self.kind) != np.int8:
            return self.real(shape, is_constant=True)
        count = shape[axis] if axis is not None and self.pick(True, False) else 1
        scales = self.floats([count], 0.5, 1) / 127
        return constant(
            self.numbers.integers(-127, 128, shape), np.int8, scale=scales, axis=axis or 0
        )

    def bias(self, size: int, x: Tensor, weights: Tensor) -> Tensor:
        if self.is_float:
            return self.real([size], is_constant=True)
        scales = np.float32(x.scale) * np.float32(weights.scale)
        return constant(self.floats([size]) / scales, scale=scales)


def load_cases() -> list[str]:
    for file in sorted(Path(__file__).parent.glob("*_cases.py")):
        importlib.import_module(file.stem)
    return list(CASES)
