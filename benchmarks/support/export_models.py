"""Fetches or exports the benchmarks' larger models, as folders in the ONNX test layout.

The inputs are seeded random values, and the expected outputs are ONNX Runtime's. Where a model's
weights cannot be downloaded it gets seeded random ones, and its SOURCE file says so.
"""

import argparse
import contextlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

Feeds = dict[str, np.ndarray[Any, Any]]
Network = Callable[[str, bool], Any]

PICTURE = (1, 3, 224, 224)


def timm_network(source: str, pretrained: bool) -> Any:
    return timm.create_model(source.removeprefix("timm/"), pretrained=pretrained)


def vit_network(source: str, pretrained: bool) -> Any:
    kind = transformers.ViTForImageClassification
    if pretrained:
        return kind.from_pretrained(source, attn_implementation="eager")
    return kind(transformers.ViTConfig(num_labels=1000, attn_implementation="eager"))


CLASSIFIERS: dict[str, tuple[str, Network]] = {
    "mobilenetv2": ("timm/mobilenetv2_100.ra_in1k", timm_network),
    "resnet18": ("timm/resnet18.a1_in1k", timm_network),
    "resnet50": ("timm/resnet50.a1_in1k", timm_network),
    "vit": ("google/vit-base-patch16-224", vit_network),
}


def settle_batch_norms(network: Any) -> None:
    """Gives a random network the statistics of real activations, so that they do not fade away."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.randn(4, *PICTURE[1:]))


def write_test_data(folder: Path, feeds: Feeds, source: str) -> None:
    options = onnxruntime.SessionOptions()
    # Without this, its 8-bit products saturate on CPUs that have no VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    inputs = [feeds[value.name] for value in session.get_inputs()]
    outputs = session.run(None, feeds)
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    for role, arrays in (("input", inputs), ("output", outputs)):
        for number, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{role}_{number}.pb")
    largest = max(float(np.abs(output).max()) for output in outputs)
    tolerance = {"rtol": 1e-3, "atol": 1e-4 * largest}
    if folder.name.endswith("_qdq"):
        tolerance = {"min_snr_db": 10}  # Differences of one code grow through the layers.
    (folder / "data.json").write_text(json.dumps(tolerance))
    (folder / "SOURCE").write_text(source + "\n")
    print(f"{folder.name}: {source}", flush=True)


def export_classifier(folder: Path, source: str, make: Network, pretrained: bool = True) -> None:
    torch.manual_seed(0)
    network = None
    with contextlib.suppress(OSError, RuntimeError):
        network = make(source, True) if pretrained else None
    if network is None:
        network = make(source, False)
        settle_batch_norms(network)
        source += ", with seeded random weights"
    picture = torch.randn(PICTURE)
    torch.onnx.export(
        network.eval(),
        (picture,),
        folder / "model.onnx",
        input_names=["picture"],
        output_names=["logits"],
        dynamic_axes={"picture": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    write_test_data(folder, {"picture": picture.numpy()}, source)


class Pictures(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self) -> None:
        numbers = np.random.default_rng(0)
        self.left = [{"picture": numbers.standard_normal(PICTURE, np.float32)} for _ in range(4)]

    def get_next(self) -> Feeds | None:
        return self.left.pop() if self.left else None


def quantize_classifier(folder: Path) -> None:
    """Quantizes the model of the same name without "_qdq", as ONNX Runtime's manual says."""
    real = folder.with_name(folder.name.removesuffix("_qdq"))
    quantization.quantize_static(
        real / "model.onnx", folder / "model.onnx", Pictures(), per_channel=True
    )
    write_test_data(
        folder, Pictures().left[0], "quantized " + (real / "SOURCE").read_text().strip()
    )


def fetch_minilm(folder: Path, tokens: int) -> None:
    source = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(source, "onnx/model.onnx"), folder / "model.onnx")
    words = np.random.default_rng(0).integers(1000, 30000, (1, tokens), dtype=np.int64)
    feeds = {
        "input_ids": words,
        "attention_mask": np.ones_like(words),
        "token_type_ids": np.zeros_like(words),
    }
    write_test_data(folder, feeds, source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="further networks of timm; NAME_qdq quantizes one")
    options = parser.parse_args()
    root: Path = options.folder

    def is_missing(name: str) -> bool:
        (root / name).mkdir(parents=True, exist_ok=True)
        return not (root / name / "SOURCE").exists()

    for name, (source, make) in CLASSIFIERS.items():
        if is_missing(name):
            export_classifier(root / name, source, make)
    for name in filter(is_missing, ["mobilenetv2_qdq", *options.names]):
        if name.endswith("_qdq"):
            quantize_classifier(root / name)
        else:
            export_classifier(root / name, name, timm_network, pretrained=False)
    for tokens in (16, 128):
        if is_missing(f"minilm_{tokens}"):
            fetch_minilm(root / f"minilm_{tokens}", tokens)


if __name__ == "__main__":
    main()
