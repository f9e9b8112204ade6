"""OrtValue and IOBinding, for tensors in the CPU's memory."""

from typing import Any, NoReturn

import numpy as np

from weft._arrays import Array
from weft.onnxruntime._errors import refusal


def type_name(dtype: np.dtype[Any] | None) -> str:
    name = "undefined" if dtype is None else dtype.name
    return f"tensor({ {'float32': 'float', 'float64': 'double'}.get(name, name) })"


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise refusal(f"tensors on the device {device_type!r}")


class OrtValue:
    """A NumPy array."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _require_cpu(device_type)
        return OrtValue(numpy_obj)

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: list[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        return OrtValue.ortvalue_from_numpy(np.zeros(shape, element_type), device_type, device_id)

    def numpy(self) -> Array:
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def update_inplace(self, array: Array) -> None:
        np.copyto(self._array, array)


class IOBinding:
    """The inputs and outputs for `InferenceSession.run_with_iobinding`."""

    def __init__(self) -> None:
        self._inputs: dict[str, Array] = {}
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(self, *_arguments: object, **_named: object) -> NoReturn:
        raise refusal("binding an input by its address; use bind_cpu_input")

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Any = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is not None:
            raise refusal("binding an output by its address; use bind_ortvalue_output")
        self._outputs[name] = None

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    synchronize_outputs = synchronize_inputs

    def _take(self, results: list[Array]) -> None:
        self._results = []
        for (name, bound), result in zip(self._outputs.items(), results, strict=True):
            if bound is not None and (bound.shape(), bound.data_type()) != (
                list(result.shape),
                type_name(result.dtype),
            ):
                raise ValueError(
                    f"output {name!r} is {result.dtype} {result.shape}, unlike the bound value"
                )
            if bound is not None:
                bound.update_inplace(result)
            self._results.append(bound or OrtValue(result))
