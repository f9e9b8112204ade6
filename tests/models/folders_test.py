"""Every real model gives its expected outputs on every instruction set that the CPU has."""

import unittest

from weft_tool import IS_EMULATED, check, main, shared_folder, weft

MODELS = shared_folder() / "models"
TOO_SLOW_TO_EMULATE = {"superres", "superres_qdq", "squeezenet_fp16"}


def available_isas() -> list[str]:
    """Those that the tool, when capped to them, says that it uses."""
    model = MODELS / "mnist/model.onnx"
    known = weft("info", model, isa="?").stderr.partition("choose one of ")[2].strip().split(", ")
    return [isa for isa in known if f"Kernels ({isa})" in weft("info", model, isa=isa).stdout]


class Folders(unittest.TestCase):
    def test_every_model_on_every_instruction_set(self) -> None:
        folders = sorted(model.parent for model in MODELS.glob("*/model.onnx"))
        if IS_EMULATED:
            folders = [folder for folder in folders if folder.name not in TOO_SLOW_TO_EMULATE]
        isas = available_isas()
        self.assertIn("portable", isas)
        for number, isa in enumerate(isas):
            with self.subTest(isa):
                lines = check(folders, "--threads", str(1 + number % 2), isa=isa).values()
                self.assertEqual([line for line in lines if not line.startswith("PASS")], [])
                print(f"{isa}: {len(lines)} models passed")

    def test_tflite_models(self) -> None:
        folders = sorted(model.parent for model in shared_folder().glob("tflite/*/model.tflite"))
        for isa in ["", "portable"][: 1 if IS_EMULATED else 2]:
            lines = check(folders, "--threads", "2", isa=isa).values()
            self.assertEqual([line for line in lines if not line.startswith("PASS")], [])

    def test_edge_models_and_known_faults(self) -> None:
        patterns = ["faults/models/*/model.onnx", "edge/*/model.onnx"][: 1 if IS_EMULATED else 2]
        folders = [model.parent for each in patterns for model in shared_folder().glob(each)]
        self.assertTrue(folders)
        lines = check(sorted(folders), "--threads", "2").values()
        self.assertEqual([line for line in lines if not line.startswith("PASS")], [])


main()
