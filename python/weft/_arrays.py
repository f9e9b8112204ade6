"""What a model takes and gives, and the conversion of inputs that cannot be read as they lie."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weft._errors import InvalidError

Array: TypeAlias = NDArray[Any]
Input: TypeAlias = ArrayLike | Mapping[str, ArrayLike]


def feed_of(inputs: Sequence[Any]) -> dict[str, Any] | Sequence[Any]:
    """A call takes arrays in the model's order, or one mapping of names to arrays."""
    if (
        len(inputs) == 1
        and not isinstance(inputs[0], np.ndarray)
        and isinstance(inputs[0], Mapping)
    ):
        return dict(inputs[0])
    return inputs


def convert(value: Any, dtype: str, name: str) -> Array:
    """A contiguous copy of that type. Floats are rounded, but no other value may change."""
    try:
        given = np.asarray(value)
    except ValueError as error:
        raise InvalidError(f'input "{name}" is no array: {error}') from None
    wants_floats = np.dtype(dtype).kind == "f"
    if given.dtype.kind not in "biuf" or (
        given.dtype.kind == "f" and not wants_floats and given.size > 0
    ):
        raise InvalidError(f'input "{name}" must be {dtype}, but it is {given.dtype}')
    result: Array = np.array(given, dtype=dtype, order="C")
    if not wants_floats and not np.array_equal(result, given):
        raise InvalidError(f'input "{name}" has values that {dtype} cannot hold')
    return result
