"""Recurrent layers, branches, loops and variables."""

import numpy as np
from sketch import Sketch, case
from tflite_file import RESOURCE, Subgraph, Tensor, constant

TANH = 4


def variable(*shape: int) -> Tensor:
    return Tensor(shape, fields={5: True})


def lstm_weights(g: Sketch, inputs: int, cells: int, outputs: int) -> list[Tensor | None]:
    is_coupled, peeps = g.pick(False, False, True), g.pick(False, True)
    all_weights = []
    for count, shape in ((4, [cells, inputs]), (4, [cells, outputs]), (3, [cells]), (4, [cells])):
        gates = [g.weights(shape) if peeps or count == 4 else None for _ in range(count)]
        all_weights += [None if is_coupled else gates[0], *gates[1:]]
    if outputs == cells:
        return [*all_weights, None, None]
    return [*all_weights, g.weights([outputs, cells]), g.pick(None, g.weights([outputs]))]


@case
def lstm(g: Sketch) -> list[Tensor]:
    """The second layer starts from the state that the first has left."""
    g.only(np.float32)
    batch, steps, cells, outputs = g.between(1, 3), g.between(1, 5), 7, g.pick(7, 4)
    weights = lstm_weights(g, 5, cells, outputs)
    norms = [g.weights([cells]) if weights[gate] and g.seed % 3 == 0 else None for gate in range(4)]
    rest = [*weights, variable(batch, outputs), variable(batch, cells), *norms]
    clips, is_time_major = [g.pick(0.0, 0.5), g.pick(0.0, 0.3)], g.pick(True, False)
    x = g.real([steps, batch, 5] if is_time_major else [batch, steps, 5])
    g.tolerance = 2e-4
    return [
        g.add(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            [x, *rest],
            Tensor(),
            (71, [TANH, *clips, is_time_major]),
        ),
        g.add("LSTM", [g.real([batch, 5]), *rest], Tensor(), (14, [TANH, *clips])),
    ]


@case
def lstm_both_ways(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    merges = g.pick(True, False)
    inputs = [g.real([3, 3, 5]), *lstm_weights(g, 5, 6, 6), *lstm_weights(g, 5, 6, 6)]
    inputs += [variable(3, 6) for _ in range(4)] + [None] * 9
    # With merged outputs and the batch first, LiteRT leaves the last sequence unset.
    options = (69, [TANH, 0.0, 0.0, merges, merges or g.pick(True, False)])
    return g.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [Tensor(), Tensor()][: 2 - merges], options)


@case
def simple_cells(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    rnn = [g.weights([6, 5]), g.weights([6, 6]), g.weights([6]), variable(3, 6)]
    svdf = [g.weights([8, 5]), g.weights([8, 3]), g.weights([4]), variable(3, 24)]
    sequence = (31, [g.pick(True, False), TANH])
    return [
        g.add("UNIDIRECTIONAL_SEQUENCE_RNN", [g.real([3, 3, 5]), *rnn], Tensor(), sequence),
        g.add("RNN", [g.real([3, 5]), *rnn], Tensor(), (7, [1])),
        *(g.add("SVDF", [g.real([3, 5]), *svdf], Tensor(), (6, [2, 1])) for _ in range(4)),
    ]


def handle(graph: Subgraph) -> Tensor:
    return graph.add("VAR_HANDLE", [], Tensor((), RESOURCE), (111, ["", "total"]))


def start_total(g: Sketch) -> None:
    number, start = g.subgraph()
    start.add("ASSIGN_VARIABLE", [handle(start), g.weights([2, 3])], [])
    g.add("CALL_ONCE", [], [], (103, [number]))


def add_to_total(graph: Subgraph, x: Tensor) -> Tensor:
    total = graph.add("ADD", [graph.add("READ_VARIABLE", [handle(graph)], x.like()), x])
    graph.add("ASSIGN_VARIABLE", [handle(graph), total], [])
    return total


@case
def branch(g: Sketch) -> list[Tensor]:
    g.only(np.float32)
    start_total(g)
    x = g.real([2, 3])
    (first, then), (second, otherwise) = g.subgraph([x]), g.subgraph([x])
    then.outputs = [then.add("TANH", [add_to_total(then, then.inputs[0])])]
    otherwise.outputs = [otherwise.add("NEG", otherwise.inputs)]
    chosen = g.add("IF", [g.integers([1], 0, 1, bool), x], x.like(), (92, [first, second]))
    return [chosen, add_to_total(g.main, x)]


@case
def loop(g: Sketch) -> list[Tensor]:
    """A recurrence over the rows of a tensor, with weights that pass through the loop."""
    g.only(np.float32)
    start_total(g)
    values = [constant(0), g.real([2, 3]), g.weights([3, 3]), g.real([5, 3]), g.integers([], 0, 5)]
    (first, condition), (second, body) = g.subgraph(values), g.subgraph(values)
    condition.outputs = [condition.add("LESS", condition.inputs[::4], Tensor((), bool))]

    step, state, weights, rows, _ = body.inputs
    row = body.add("GATHER", [rows, step], Tensor([3]), (23, [0]))
    product = body.add("FULLY_CONNECTED", [state, weights, None], options=(8, [1]))
    add_to_total(body, state)
    body.outputs = [body.add("ADD", [step, 1]), body.add("ADD", [product, row]), *body.inputs[2:]]
    results = g.add("WHILE", values, [value.like() for value in values], (93, [first, second]))
    return [*results[:2], add_to_total(g.main, values[1])]
