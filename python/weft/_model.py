"""Models, and streams of steps with state."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from weft import _core
from weft._arrays import Array, Input, feed_of
from weft._descriptions import Description, values_of
from weft._executor import Cancellation, Executor, Priority, checked, default_executor
from weft._futures import Future, future_of

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
Arithmetic: TypeAlias = Literal["f32", "f16", "bf16"]


def native_source(source: Source) -> str | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    Path(source).stat()  # For a file that is absent, it raises what Python programs expect.
    return os.fsdecode(source)


def native_arithmetic(name: Arithmetic) -> _core.Arithmetic:
    if name not in _core.Arithmetic.__members__:
        raise ValueError(f'the arithmetic must be "f32", "f16" or "bf16", not {name!r}')
    return _core.Arithmetic[name]


class Model:
    """A network from an ONNX or a TFLite file. Any number of threads may call it at once.

    A call takes arrays in the order of `inputs`, or one mapping of names to arrays. A contiguous
    array of the input's type is read where it lies, and must not change until the call has ended.
    Anything else is converted. The result is a list of arrays, in the order of `outputs`.
    """

    def __init__(
        self,
        source: Source,
        *,
        priority: Priority = "medium",
        executor: Executor | None = None,
        signature: str = "",
        data_folder: str | os.PathLike[str] = "",
        disabled: Sequence[str] = (),
        arithmetic: Arithmetic = "f32",
    ) -> None:
        """Loads the file at a path, or a file's bytes. The format is told by the content.

        Args:
            priority: That of the calls which name none.
            executor: By default, `default_executor()`.
            signature: The TFLite signature to load.
            data_folder: Where an ONNX file's external data lies, if not beside it.
            disabled: Optimizations to leave out, such as "winograd".
            arithmetic: A 16-bit type for products, if the CPU has it.
        """
        self.priority = checked(priority)
        self._executor = executor
        given = native_source(source)
        label = ascii(Path(given).stem)[1:-1] if isinstance(given, str) else "model"
        self._native = _core.Model(
            given, label, signature, data_folder, disabled, native_arithmetic(arithmetic)
        )
        self.inputs = values_of(self._native.inputs())
        self.outputs = values_of(self._native.outputs())
        self.description = Description(**self._native.description())

    def run(
        self,
        *inputs: Input,
        outputs: Sequence[str] | None = None,
        priority: Priority | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
        seed: int | None = None,
    ) -> list[Array]:
        """Runs the model and waits, without the GIL. Ctrl-C cancels it.

        Args:
            outputs: The names of those to return. By default, all.
            timeout: In seconds. After it, the call stops and raises `TimedOutError`.
            seed: Makes random operators repeat their values.
        """
        executor = (self._executor or default_executor())._native
        stop = cancellation._native if cancellation else None
        return self._native.run(
            executor, feed_of(inputs), outputs, priority or self.priority, timeout, stop, seed
        )

    def submit(
        self,
        *inputs: Input,
        outputs: Sequence[str] | None = None,
        priority: Priority | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
        seed: int | None = None,
    ) -> Future:
        """Queues what `run` does, and returns at once. The request keeps its inputs alive."""
        executor = (self._executor or default_executor())._native
        stop = cancellation._native if cancellation else None
        feed, level = feed_of(inputs), priority or self.priority
        return future_of(
            lambda queue, tag: self._native.submit(
                executor, feed, level, timeout, stop, seed, queue, tag
            ),
            outputs,
        )

    def stream(
        self,
        feedback: Mapping[str, str] | None = None,
        *,
        initial: Mapping[str, ArrayLike] | None = None,
        priority: Priority | None = None,
    ) -> "Stream":
        """A sequence of steps that keeps state: the model's own, and outputs that are fed back.

        Args:
            feedback: For each such output, the input that gets it in the next step.
            initial: What those inputs get in the first step. By default, zeros.
        """
        executor = (self._executor or default_executor())._native
        loops = list((feedback or {}).items())
        return Stream(
            _core.Stream(
                executor, self._native, loops, dict(initial or {}), priority or self.priority
            )
        )


class Stream:
    """Made by `Model.stream`. Its steps run in the order of the calls.

    A step takes the inputs that are not fed back. One that fails leaves the state as it was.
    """

    def __init__(self, native: _core.Stream) -> None:
        self._native = native

    def run(
        self,
        *inputs: Input,
        outputs: Sequence[str] | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
        seed: int | None = None,
    ) -> list[Array]:
        """Runs a step as `Model.run` does."""
        stop = cancellation._native if cancellation else None
        return self._native.run(feed_of(inputs), outputs, timeout, stop, seed)

    def submit(
        self,
        *inputs: Input,
        outputs: Sequence[str] | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
        seed: int | None = None,
    ) -> Future:
        """Queues a step as `Model.submit` does."""
        stop = cancellation._native if cancellation else None
        feed = feed_of(inputs)
        return future_of(
            lambda queue, tag: self._native.submit(feed, timeout, stop, seed, queue, tag), outputs
        )

    def reset(self) -> None:
        """The next step starts from the initial state."""
        self._native.reset()
