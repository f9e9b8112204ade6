"""The interface of ONNX Runtime, as its documentation describes it."""

import importlib.util
import queue
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import model_bytes

import weft
import weft.onnxruntime

weft.onnxruntime.install({"*/spin*.onnx": "low"})

import onnxruntime as ort  # noqa: E402
from onnxruntime.capi import onnxruntime_pybind11_state as errors  # noqa: E402

FEED = {"x": np.zeros((1, 3), np.float32), "n": np.array([1, 2, 3], np.int32)}


def test_it_takes_the_place_of_the_module() -> None:
    assert ort is weft.onnxruntime and importlib.util.find_spec("onnxruntime") is not None
    assert (ort.get_device(), ort.get_available_providers()) == ("CPU", ["CPUExecutionProvider"])


def test_a_session_describes_and_runs_its_model(adder: bytes) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = 1
    with pytest.warns(UserWarning, match="CUDA"):
        session = ort.InferenceSession(
            adder, options, providers=[("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
        )
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        ("x", "tensor(float)", ["batch", 3]),
        ("n", "tensor(int32)", [3]),
    ]
    assert (session.get_modelmeta().graph_name, session.get_modelmeta().custom_metadata_map) == (
        "adder",
        {"language": "Türkçe"},
    )
    assert len(session.run(None, FEED)) == len(session.run([], FEED)) == 2
    assert session.run(["twice"], FEED)[0].tolist() == [2, 4, 6]

    binding = session.io_binding()
    for name, value in FEED.items():
        binding.bind_cpu_input(name, value)
    twice = ort.OrtValue.ortvalue_from_shape_and_type([3], np.int32)
    binding.bind_output("sum")
    binding.bind_ortvalue_output("twice", twice)
    session.run_with_iobinding(binding)
    assert (binding.copy_outputs_to_cpu()[0].tolist(), twice.numpy().tolist()) == (
        [[1, 2, 3]],
        [2, 4, 6],
    )


def test_errors_have_the_usual_types(adder: bytes) -> None:
    session = ort.InferenceSession(adder)
    with pytest.raises(ValueError, match="'n'"):
        session.run(None, {"x": FEED["x"]})
    with pytest.raises(errors.InvalidArgument, match="other"):
        session.run(["other"], FEED)
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession("absent.onnx")
    with pytest.raises(errors.NotImplemented, match="ops.so"):
        ort.SessionOptions().register_custom_ops_library("ops.so")


def test_terminate_ends_runs_until_it_is_cleared(spinner: Path) -> None:
    session, options = ort.InferenceSession(spinner), ort.RunOptions()
    ended: queue.Queue[tuple[object, ...]] = queue.Queue()
    feed = {"rounds": np.array(2**60), "x": np.ones(1, np.float32)}
    session.run_async(None, feed, lambda *report: ended.put(report), "mine", options)
    threading.Timer(0.05, setattr, [options, "terminate", True]).start()
    with pytest.raises(errors.Fail, match="terminate"):
        session.run(None, feed, options)
    assert ended.get(timeout=60) == ([], "mine", "the run has ended because terminate was set")
    options.terminate = False
    session.run_async(
        None, feed | {"rounds": np.array(1)}, lambda *report: ended.put(report), None, options
    )
    assert ended.get(timeout=60) == ([np.ones(1)], None, "")


def test_priorities_come_from_options_blocks_and_patterns(adder: bytes, spinner: Path) -> None:
    assert ort.InferenceSession(spinner).priority == "low"
    assert ort.InferenceSession(spinner, ort.SessionOptions(priority="medium")).priority == "medium"
    with ort.priority("high"):
        session = ort.InferenceSession(adder)
    weft.default_executor().reset_stats()
    session.run(None, FEED)
    with ort.priority("low"):
        session.run(None, FEED)
    assert [
        weft.default_executor().stats(level).completed for level in ("high", "medium", "low")
    ] == [1, 0, 1]


def test_a_seed_repeats_the_series_of_random_values() -> None:
    noise = model_bytes("noise (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }")
    ort.set_seed(7)
    first, second = (
        [session.run(None, {"x": np.zeros(9)})[0].tolist() for _ in range(2)]
        for session in map(ort.InferenceSession, [noise] * 2)
    )
    assert first == second and first[0] != first[1]
