"""Makes the speech and language models of `./dev bench generate`, in the ways that users do.

Its argument is the folder of the peers. The models go into its folder `generative`.
"""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx  # noqa: E402
from huggingface_hub import hf_hub_download, snapshot_download  # noqa: E402
from onnxruntime.quantization import quantize_dynamic  # noqa: E402
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer  # noqa: E402

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PEERS = Path(sys.argv[1])
OUT = PEERS / "generative"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def export(model: str, task: str, folder: Path) -> None:
    tool = PEERS / "optimum/bin/optimum-cli"
    run(tool, "export", "onnx", "-m", model, "--task", f"{task}-with-past", folder)


def write_q4(folder: Path) -> None:
    quantizer = MatMulNBitsQuantizer(
        onnx.load(OUT / "f32/model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "model.onnx")


def write_int4(folder: Path) -> None:
    options = ["-i", checkpoint(), "-o", str(folder), "-p", "int4", "-e", "cpu", "-c", str(OUT)]
    run(PEERS / "builder/bin/python", "-m", "onnxruntime_genai.models.builder", *options)


def write_gguf(folder: Path) -> None:
    """Quantizes as `llama-quantize FILE Q4_0` does, through the library."""
    script = PEERS / "llama/convert_hf_to_gguf.py"
    wide = folder / "f16.gguf"
    run(PEERS / "builder/bin/python", script, checkpoint(), "--outtype", "f16", "--outfile", wide)

    class Parameters(ctypes.Structure):
        _fields_ = [
            ("threads", ctypes.c_int),
            ("type", ctypes.c_int),
            ("rest", ctypes.c_char * 256),
        ]

    library = ctypes.CDLL(str(PEERS / "llama/build/bin/libllama.so"))
    library.llama_model_quantize_default_params.restype = Parameters
    parameters = library.llama_model_quantize_default_params()
    parameters.type = 2  # Q4_0
    target = bytes(folder / "model.gguf")
    if library.llama_model_quantize(bytes(wide), target, ctypes.byref(parameters)) != 0:
        sys.exit("llama.cpp could not quantize the model")
    wide.unlink()


def checkpoint() -> str:
    return str(
        snapshot_download(LANGUAGE_MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    )


def main() -> None:
    writers = {
        "f32": lambda folder: export(LANGUAGE_MODEL, "text-generation", folder),
        "int8": lambda folder: quantize_dynamic(OUT / "f32/model.onnx", folder / "model.onnx"),
        "q4": write_q4,
        "int4": write_int4,
        "whisper": lambda folder: export(
            "openai/whisper-tiny", "automatic-speech-recognition", folder
        ),
        "piper": lambda folder: (folder / "model.onnx").symlink_to(
            hf_hub_download("rhasspy/piper-voices", VOICE)
        ),
        "gguf": write_gguf,
    }
    for name, write in writers.items():
        folder = OUT / name
        if not (folder / "complete").exists():
            print(f"Making {folder}", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            write(folder)
            (folder / "complete").touch()


if __name__ == "__main__":
    main()
