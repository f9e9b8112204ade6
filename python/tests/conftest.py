"""Small models that the tests write themselves."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser


def model_bytes(text: str, **constants: np.ndarray) -> bytes:
    model = parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 23], producer_name: "tests">\n' + text
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in constants.items()
    )
    onnx.helper.set_model_props(model, {"language": "Türkçe"})
    return model.SerializeToString()


@pytest.fixture(scope="session")
def adder() -> bytes:
    return model_bytes("""adder (float[batch, 3] x, int32[3] n)
        => (float[batch, 3] sum, int32[3] twice) {
        f = Cast<to = 1>(n)  sum = Add(x, f)  twice = Add(n, n) }""")


@pytest.fixture(scope="session")
def spinner(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It reads `x` again and again, for as many rounds as it is told."""
    path = tmp_path_factory.mktemp("models") / "spinner.onnx"
    path.write_bytes(
        model_bytes("""spinner (int64 rounds, float[n] x) => (float[n] y) {
        y = Loop(rounds, , x) <body = step (int64 i, bool go, float[n] before)
            => (bool again, float[n] after) {
            again = Identity(go)  after = Max(before, x) }> }""")
    )
    return path


@pytest.fixture(scope="session")
def counter() -> bytes:
    """A decoder whose likeliest token is always the last one plus 1, modulo 8."""
    return model_bytes(
        """counter (int64[1, n] input_ids,
                    float[1, 1, past, 8] "past_key_values.0.key",
                    float[1, 1, past, 8] "past_key_values.0.value")
            => (float[1, n, 8] logits, float[1, 1, total, 8] "present.0.key",
                float[1, 1, total, 8] "present.0.value") {
        e = Gather(table, input_ids)
        a, "present.0.key", "present.0.value" = Attention<is_causal = 1,
                                                          q_num_heads = 1, kv_num_heads = 1>(
            e, e, e, , "past_key_values.0.key", "past_key_values.0.value")
        logits = Add(e, a) }""",
        table=np.roll(np.eye(8, dtype=np.float32), 1, axis=1),
    )
