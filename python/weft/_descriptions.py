"""What a model says of itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Quantization(NamedTuple):
    """An integer stands for `scale * (integer - zero_point)`, as a whole or along `axis`."""

    scales: list[float]
    zero_points: list[int]
    axis: int


@dataclass(frozen=True)
class ValueInfo:
    """An input or an output. An open size is its name, or None. What is not declared is None."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    quantization: Quantization | None = None


@dataclass(frozen=True)
class Description:
    """The texts are empty where the file says nothing."""

    name: str
    doc: str
    domain: str
    version: int
    producer: str
    producer_version: str
    opsets: dict[str, int]
    metadata: dict[str, str]
    has_state: bool


def values_of(described: Sequence[tuple[Any, ...]]) -> tuple[ValueInfo, ...]:
    return tuple(
        ValueInfo(
            name,
            None if dtype is None else np.dtype(dtype),
            shape,
            coding and Quantization(*coding),
        )
        for name, dtype, shape, coding in described
    )
