"""Every real model gives its expected outputs on every instruction set that the CPU has."""

import json
import tempfile
import unittest

import numpy as np
import onnx
import onnx.numpy_helper
from weft_tool import IS_EMULATED, check, main, shared_folder, weft

MODELS = shared_folder() / "models"
RANKING_MODEL = "deimv2_atto"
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
        folders = [folder for folder in folders if folder.name != RANKING_MODEL]
        lines = check(sorted(folders), "--threads", "2").values()
        self.assertEqual([line for line in lines if not line.startswith("PASS")], [])

    @unittest.skipIf(IS_EMULATED, "too slow")
    def test_a_ranking_differs_only_among_equal_scores(self) -> None:
        """The detector sorts 300 scores, of which some differ by rounding alone."""
        folder = shared_folder() / "edge" / RANKING_MODEL
        data = folder / "test_data_set_0"
        graph = onnx.load(folder / "model.onnx").graph
        inputs = [f"--input={each.name}={data}/input_{i}.pb" for i, each in enumerate(graph.input)]
        with tempfile.TemporaryDirectory() as results:
            done = weft("run", folder / "model.onnx", *inputs, "--output-dir", results)
            self.assertEqual(done.returncode, 0, done.stderr)
            labels, boxes, scores = (np.load(f"{results}/output_{i}.npy")[0] for i in range(3))
        right_labels, right_boxes, right_scores = (
            onnx.numpy_helper.to_array(onnx.load_tensor(data / f"output_{i}.pb"))[0]
            for i in range(3)
        )
        tolerance = json.loads((folder / "data.json").read_text())
        np.testing.assert_allclose(scores, right_scores, rtol=tolerance["rtol"])
        for label, box, score in zip(labels, boxes, scores, strict=True):
            same_box = np.isclose(box, right_boxes, **tolerance).all(axis=1)
            same_score = np.isclose(score, right_scores, rtol=tolerance["rtol"], atol=0)
            self.assertTrue((same_box & same_score & (right_labels == label)).any())


main()
