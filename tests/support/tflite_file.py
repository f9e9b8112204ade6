"""Describes a small TFLite model, and writes its file.

file = TfliteFile()
x = file.main.input(np.ones([2, 3], np.float32))
file.main.outputs = [file.main.add("TANH", [x])]
path.write_bytes(file.write())
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from flat_buffer import Table, flat_buffer

# The codes are the library's own list. The comparison with LiteRT would show a wrong one.
RULES = Path(__file__).resolve().parents[2] / "include/weft/tflite/detail/rules.hpp"
BUILTINS = "".join(re.findall(r'^ +"([A-Z0-9_ ]+ )"', RULES.read_text(), re.M)).split()

TYPES = "float32 float16 int32 uint8 int64 str bool int16 complex64 int8".split()
RESOURCE, INT4, BFLOAT16 = 13, 17, 18

# The tag of a kind of options, and their fields in order.
Options = tuple[int, Sequence[Any]]


@dataclass(eq=False)
class Tensor:
    shape: Sequence[int] = ()
    type: Any = np.float32  # A NumPy type, or the file's number for one.
    scale: Any = None
    zero: Any = 0
    axis: int = 0
    data: bytes | None = None
    name: str | None = None
    fields: Table = field(default_factory=dict)  # Any further ones, by their numbers.

    def like(self, shape: Sequence[int] | None = None) -> "Tensor":
        return Tensor(self.shape if shape is None else shape, self.type, self.scale, self.zero)

    def table(self, number: int, buffers: list[Table]) -> Table:
        buffers += [{0: self.data}] if self.data is not None else []
        scales = np.array(self.scale, np.float32).ravel()
        zeros = np.resize(np.array(self.zero, np.int64), scales.shape)
        kind = self.type if isinstance(self.type, int) else TYPES.index(np.dtype(self.type).name)
        return {
            0: np.array(self.shape, np.int32),
            1: np.int8(kind),
            2: len(buffers) - 1 if self.data is not None else 0,
            3: f"t{number}" if self.name is None else self.name,
            4: None if self.scale is None else {2: scales, 3: zeros, 6: self.axis},
        } | self.fields


def constant(values: Any, kind: Any = np.int32, **settings: Any) -> Tensor:
    array = np.array(values, kind)
    return Tensor(array.shape, kind, data=array.tobytes(), **settings)


@dataclass
class Subgraph:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    values: list[np.ndarray] = field(default_factory=list)  # For the inputs.
    calls: list[tuple[str, list[Tensor | None], list[Tensor], Table]] = field(default_factory=list)

    def input(self, value: np.ndarray, **settings: Any) -> Tensor:
        self.inputs.append(Tensor(value.shape, value.dtype, **settings))
        self.values.append(value)
        return self.inputs[-1]

    def add(
        self,
        name: str,
        inputs: Sequence[Any],
        output: Tensor | list[Tensor] | None = None,
        options: Options | bytes | None = None,
    ) -> Any:
        """A number or a list among the inputs is an int32 constant. Bytes are custom options."""
        given = [x if x is None or isinstance(x, Tensor) else constant(x) for x in inputs]
        result = given[0].like() if output is None else output
        fields: Table = {5: options}
        if isinstance(options, tuple):
            fields = {3: np.uint8(options[0]), 4: dict(enumerate(options[1]))}
        self.calls.append((name, given, result if isinstance(result, list) else [result], fields))
        return result

    def tensors(self) -> list[Tensor]:
        used = [x for _, inputs, outputs, _ in self.calls for x in inputs + outputs if x]
        return list(dict.fromkeys(self.inputs + used + self.outputs))

    def table(self, kinds: list[str], buffers: list[Table]) -> Table:
        numbers = {tensor: number for number, tensor in enumerate(self.tensors())}

        def indices(tensors: Sequence[Tensor | None]) -> np.ndarray:
            return np.array([numbers.get(tensor, -1) for tensor in tensors], np.int32)

        return {
            0: [tensor.table(number, buffers) for tensor, number in numbers.items()],
            1: indices(self.inputs),
            2: indices(self.outputs),
            3: [
                {0: kinds.index(name), 1: indices(inputs), 2: indices(outputs)} | fields
                for name, inputs, outputs, fields in self.calls
            ],
        }


class TfliteFile:
    def __init__(self) -> None:
        self.main = Subgraph()
        self.subgraphs = [self.main]
        self.appends_data = False  # After the FlatBuffer, as files of over 2 GiB do.

    def subgraph(self, inputs: Sequence[Tensor] = ()) -> tuple[int, Subgraph]:
        """Adds one whose inputs are like those."""
        self.subgraphs.append(Subgraph([tensor.like() for tensor in inputs]))
        return len(self.subgraphs) - 1, self.subgraphs[-1]

    def table(self) -> Table:
        kinds = list(dict.fromkeys(call[0] for graph in self.subgraphs for call in graph.calls))
        codes = [BUILTINS.index(name if name in BUILTINS else "CUSTOM") for name in kinds]
        buffers: list[Table] = [{}]
        return {
            0: 3,
            1: [
                {0: np.int8(min(code, 127)), 1: None if name in BUILTINS else name, 3: code}
                | {2: 2 if name == "BROADCAST_TO" else 1}  # Its first version was withdrawn.
                for name, code in zip(kinds, codes, strict=True)
            ],
            2: [graph.table(kinds, buffers) for graph in self.subgraphs],
            4: buffers,
        }

    def write(self) -> bytes:
        model = self.table()
        if not self.appends_data:
            return flat_buffer(model, b"TFL3")
        start = len(flat_buffer(model, b"TFL3")) // 16 * 32  # Room for the added fields.
        calls = [call for graph in model[2] for call in graph[3]]
        after = b""
        for tables, inline, offset in ((model[4], 0, 1), (calls, 5, 9)):
            for table in tables:
                if data := table.pop(inline, None):
                    table[offset] = np.uint64(start + len(after))
                    table[offset + 1] = np.uint64(len(data))
                    after += data + bytes(-len(data) % 16)
        return flat_buffer(model, b"TFL3").ljust(start, b"\0") + after
