"""What a file of cases uses to describe one small random model.

A case is a function in a file `*_cases.py`. It draws everything from the `Draft` that it is given,
so a seed alone decides the model. It returns the names of the model's outputs:

    @case
    def hardmax(g: Draft) -> list[str]:
        g.opset = g.pick(11, 13)
        x = g.floats(g.shape(g.between(1, 4)), g.pick(np.float32, np.float16))
        return g.node("Hardmax", g.operand(x), axis=g.between(-x.ndim, x.ndim - 1))

compare.py has the expected outputs computed by `Draft.judge`. It drops a model that the judge
refuses, so a case need not avoid every invalid combination, but most of its models must be valid.
"""

import random
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

Array = np.ndarray[Any, Any]

# These lie on both sides of the widths of vectors and of microkernels.
SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33)

# The newest IR version that the ONNX Runtime of requirements.txt reads.
IR_VERSION = 13


def type_number(dtype: Any) -> int:
    """ONNX's number for a NumPy type, as the attributes `to` and `dtype` take it."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Draft:
    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)
        self.numbers = np.random.default_rng(self._random.getrandbits(64))
        self.opset = 21
        # "reference" is onnx's own evaluator, for what ONNX Runtime lacks or gets wrong.
        self.judge: Literal["onnxruntime", "reference"] = "onnxruntime"
        # The error allowed, as a share of an output's largest magnitude. Float16 outputs get at
        # least HALF_TOLERANCE of compare.py, and integer outputs must be exact.
        self.tolerance = 1e-5
        # By how much integer outputs may differ, for operators that round a float to a code.
        self.codes_off = 0
        # The outputs, where the case knows them better than either judge does.
        self.expected: list[Array] | None = None
        # Whether the inputs declare no shapes, which keeps the judge from checking them early.
        self.open_inputs = False
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[str, Array] = {}
        self.constants: list[onnx.TensorProto] = []
        self._names = 0

    def pick(self, *choices: Any) -> Any:
        return self._random.choice(choices)

    def chance(self, probability: float = 0.5) -> bool:
        return self._random.random() < probability

    def between(self, low: int, high: int) -> int:
        """Both bounds are included."""
        return self._random.randint(low, high)

    def size(self) -> int:
        return self._random.choice(SIZES)

    def shape(self, rank: int, most: int = 5000, empty: float = 0.03) -> list[int]:
        """At most `most` elements, and none with the probability `empty`."""
        sizes = [self.size() for _ in range(rank)]
        while np.prod(sizes) > most:
            sizes[sizes.index(max(sizes))] //= 2
        if sizes and self.chance(empty):
            sizes[self.between(0, rank - 1)] = 0
        return sizes

    def floats(
        self, shape: Sequence[int], dtype: Any = np.float32, low: float = -2, high: float = 2
    ) -> Array:
        return np.asarray(self.numbers.uniform(low, high, shape)).astype(dtype)

    def integers(self, shape: Sequence[int], dtype: Any, low: int, high: int) -> Array:
        """Both bounds are included."""
        return np.asarray(self.numbers.integers(low, high + 1, shape)).astype(dtype)

    def values(self, shape: Sequence[int], dtype: Any) -> Array:
        """Small numbers of any type."""
        kind = np.dtype(dtype).kind
        if kind == "f":
            return self.floats(shape, dtype)
        return self.integers(shape, dtype, -100 if kind == "i" else 0, 1 if kind == "b" else 100)

    def name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def input(self, array: Array) -> str:
        name = self.name()
        self.inputs[name] = array
        return name

    def constant(self, content: Any, dtype: Any = None) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(content, dtype), self.name()))
        return str(self.constants[-1].name)

    def setting(self, content: Any, dtype: Any = np.int64) -> str:
        """A size or an axis. It is mostly a constant, and else an input that planning waits for."""
        array = np.asarray(content, dtype)
        return self.constant(array) if self.chance(0.8) else self.input(array)

    def operand(self, array: Array, constant: float = 0.1) -> str:
        """An input or a constant, and often a transposed view of one, such as channels-last."""
        if array.ndim > 1 and self.chance(0.4):
            channels_last = [0, *range(2, array.ndim), 1]
            order = self.pick(channels_last, self._random.sample(range(array.ndim), array.ndim))
            stored = self.operand(np.ascontiguousarray(array.transpose(order)), constant)
            return self.node("Transpose", stored, perm=np.argsort(order).tolist())[0]
        return self.constant(array) if self.chance(constant) else self.input(array)

    def node(self, op: str, *inputs: str, outputs: int = 1, **attributes: Any) -> list[str]:
        """Adds a node such as "Relu" or "com.microsoft.Gelu", and returns its outputs.

        An input "" and an attribute None are left out.
        """
        domain, _, op_type = op.rpartition(".")
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, domain=domain, **attributes))
        return names

    def model(self, outputs: Sequence[str]) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                name, type_number(array.dtype), None if self.open_inputs else array.shape
            )
            for name, array in self.inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "case", inputs, results, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


Case = Callable[[Draft], list[str]]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    """Registers a case as "<topic>.<function>", after its file `<topic>_cases.py`."""
    CASES[f"{function.__module__.removesuffix('_cases')}.{function.__name__}"] = function
    return function
