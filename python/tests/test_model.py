"""Weft's own interface."""

import asyncio
import concurrent.futures
import json
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import model_bytes

import weft

X = np.arange(6, dtype=np.float32).reshape(2, 3)
N = np.array([1, 2, 3], np.int32)
FOR_EVER = 2**60


def test_a_model_describes_itself(adder: bytes) -> None:
    model = weft.Model(bytearray(adder))
    assert model.inputs[0] == weft.ValueInfo("x", np.dtype("float32"), ("batch", 3))
    assert [output.name for output in model.outputs] == ["sum", "twice"]
    assert (model.description.producer, model.description.metadata) == (
        "tests",
        {"language": "Türkçe"},
    )


@pytest.mark.parametrize(
    "x",
    [
        X,
        X.astype(np.float64),
        X.astype(">f4"),
        np.asfortranarray(X),
        X.tolist(),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.frombuffer(b"0" + X.tobytes(), np.float32, offset=1).reshape(2, 3),
    ],
)
def test_any_form_of_an_array_gives_the_same_result(adder: bytes, x: object) -> None:
    model = weft.Model(adder)
    for outputs in (
        model.run(x, N),
        model.run({"n": [1, 2, 3], "x": x}),
        model.submit(x, N).result(),
    ):
        assert [output.tolist() for output in outputs] == [(X + N).tolist(), [2, 4, 6]]
    assert model.run(x, N, outputs=["twice"])[0].dtype == np.int32


@pytest.mark.parametrize("name", ["float16", "double", "int8", "uint16", "int64", "uint64", "bool"])
@pytest.mark.parametrize("shape", [(), (0,), (2, 700)])
def test_every_type_goes_in_and_out(name: str, shape: tuple[int, ...]) -> None:
    model = weft.Model(model_bytes(f"same ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}"))
    x = np.ones(shape, name)
    (y,) = model.run(x)
    assert (y.dtype, y.shape, y.flags.writeable) == (x.dtype, shape, True) and np.array_equal(x, y)


def test_a_large_output_is_not_copied_and_outlives_its_model(adder: bytes) -> None:
    model = weft.Model(adder)
    results = [model.run(np.full((9000, 3), i, np.float32), N)[0] for i in range(4)]
    del model
    assert [result[-1, 0] for result in results] == [1, 2, 3, 4]
    assert not results[0].flags.owndata


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ((X,), '"n" is missing'),
        ((X.T, N), '"x" must have shape'),
        ((X, [0.5, 1, 2]), '"n" must be int32'),
        ((X, [2**40, 1, 2]), "cannot hold"),
        ((["a"], N), '"x" must be float32'),
        (({"x": X, "m": N},), 'no input "m"'),
        ((X, N, N), "no input at position 2"),
    ],
)
def test_wrong_inputs_are_named(adder: bytes, inputs: tuple[object, ...], cause: str) -> None:
    with pytest.raises(weft.InvalidError, match=cause):
        weft.Model(adder).run(*inputs)


def test_a_file_that_cannot_be_loaded_is_named(tmp_path: Path) -> None:
    with pytest.raises(OSError, match="absent.onnx"):
        weft.Model(tmp_path / "absent.onnx")
    with pytest.raises(ValueError):
        weft.Model(b"no model")
    with pytest.raises(weft.UnsupportedError, match="Unheard"):
        weft.Model(model_bytes("g (float[2, 2] x) => (float y) { y = Unheard(x) }"))


def test_a_timeout_and_a_cancellation_end_a_run(spinner: Path) -> None:
    model = weft.Model(spinner)
    with pytest.raises(TimeoutError):
        model.run(FOR_EVER, X[0], timeout=0.01)
    cancellation = weft.Cancellation()
    future = model.submit(FOR_EVER, X[0], cancellation=cancellation)
    cancellation.cancel()
    assert isinstance(future.exception(60), weft.CancelledError)


def test_cancelling_a_future_stops_its_request(spinner: Path) -> None:
    with weft.Executor(1) as executor:
        future = weft.Model(spinner, executor=executor).submit(FOR_EVER, X[0])
        time.sleep(0.01)
        assert future.cancel()
        assert concurrent.futures.wait([future], 60).done == {future}
    assert executor.stats("medium").cancelled == 1


def test_urgent_work_overtakes_and_shows_in_statistics_and_traces(
    adder: bytes, spinner: Path
) -> None:
    executor = weft.Executor(1, trace_capacity=100)
    heavy = weft.Model(spinner, executor=executor, priority="low").submit(FOR_EVER, X[0])
    while "spinner" not in json.dumps(json.loads(executor.trace())):
        weft.Model(adder, executor=executor).run(X, N, priority="high")
    assert (
        executor.stats("high").completed > 0
        and executor.stats("high").latency.p50 > 0
        and not heavy.done()
    )
    executor.close(cancel=True)
    with pytest.raises(weft.RejectedError):
        weft.Model(adder, executor=executor).run(X, N)


def test_futures_can_be_awaited(adder: bytes, spinner: Path) -> None:
    async def both() -> list[np.ndarray]:
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(weft.Model(spinner).submit(FOR_EVER, X[0]), 0.01)
        return await weft.Model(adder).submit(X, N)

    assert asyncio.run(both())[1].tolist() == [2, 4, 6]


def test_a_stream_feeds_an_output_back(adder: bytes) -> None:
    stream = weft.Model(adder).stream({"twice": "n"}, initial={"n": [1, 2, 3]})
    stream.run(X)[1][:] = 0
    with pytest.raises(weft.InvalidError):
        stream.run(X.T)
    assert [future.result()[1][0] for future in (stream.submit(X), stream.submit({"x": X}))] == [
        4,
        8,
    ]
    stream.reset()
    assert stream.run(X)[1][0] == 2


def test_tokens_come_from_an_iterator(counter: bytes) -> None:
    generator = weft.Generator(weft.Decoder(counter, capacity=500))
    assert list(generator.generate(np.array([5, 6]), stop_tokens=[2])) == [7, 0, 1, 2]
    for token in generator.generate():
        with pytest.raises(weft.InvalidError, match="busy"):
            generator.rewind()
        if token == 4:
            break
    assert generator.tokens == [5, 6, 7, 0, 1, 2, 3, 4]
    generator.rewind(1)
    assert generator.feed([2]).argmax() == 3
    with pytest.raises(weft.InvalidError, match="outside the vocabulary"):
        generator.feed([8])
    assert len(list(generator.generate(temperature=1, seed=1))) == 498
    with pytest.raises(weft.Error, match="the cache is full"):
        next(generator.generate())
