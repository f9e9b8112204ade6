"""Fetches or exports the benchmarks' larger models, as folders in the ONNX test layout.

The inputs are seeded random values, and the expected outputs are ONNX Runtime's. Where a model's
weights cannot be downloaded it gets seeded random ones, and its SOURCE file says so.
"""

import argparse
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
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    inputs = [feeds[value.name] for value in session.get_inputs()]
    outputs = session.run(None, feeds)
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    for role, arrays in (("input", inputs), ("output", outputs)):
        for number, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{role}_{number}.pb")
    largest = max(float(np.abs(output).max()) for output in outputs)
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": 1e-4 * largest}))
    (folder / "SOURCE").write_text(source + "\n")
    print(f"{folder.name}: {source}", flush=True)


def export_classifier(folder: Path, source: str, make: Network) -> None:
    torch.manual_seed(0)
    try:
        network = make(source, True)
    except (OSError, RuntimeError):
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
    root: Path = parser.parse_args().folder

    def is_missing(name: str) -> bool:
        (root / name).mkdir(parents=True, exist_ok=True)
        return not (root / name / "SOURCE").exists()

    for name, (source, make) in CLASSIFIERS.items():
        if is_missing(name):
            export_classifier(root / name, source, make)
    for tokens in (16, 128):
        if is_missing(f"minilm_{tokens}"):
            fetch_minilm(root / f"minilm_{tokens}", tokens)


if __name__ == "__main__":
    main()
