"""Downloads the assistant's four models into a folder, and exports those that are not ONNX yet."""

import importlib.metadata
import shutil
import sys
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from optimum.exporters.onnx import main_export

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def fetch_detector(folder: Path) -> None:
    packaged = importlib.metadata.distribution("silero-vad").locate_file(
        "silero_vad/data/silero_vad.onnx"
    )
    shutil.copy(str(packaged), folder / "model.onnx")


def fetch_whisper(folder: Path) -> None:
    main_export(
        "openai/whisper-tiny",
        folder,
        task="automatic-speech-recognition-with-past",
        do_validation=False,
    )


def fetch_language_model(folder: Path) -> None:
    main_export(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        folder,
        task="text-generation-with-past",
        do_validation=False,
    )
    quantizer = MatMulNBitsQuantizer(
        onnx.load(folder / "model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "model.onnx")


def fetch_voice(folder: Path) -> None:
    for suffix in ("", ".json"):
        shutil.copy(
            hf_hub_download("rhasspy/piper-voices", VOICE + suffix), folder / f"model.onnx{suffix}"
        )


def main() -> None:
    steps = {
        "detector": fetch_detector,
        "whisper": fetch_whisper,
        "language": fetch_language_model,
        "voice": fetch_voice,
    }
    for number, (name, fetch) in enumerate(steps.items(), 1):
        folder = Path(sys.argv[1]) / name
        if not (folder / "complete").exists():
            print(f"[{number}/{len(steps)}] Fetching the {name} model into {folder}", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            fetch(folder)
            (folder / "complete").touch()


if __name__ == "__main__":
    main()
