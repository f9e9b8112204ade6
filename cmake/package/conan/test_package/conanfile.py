"""Builds and runs the project in tests/packaging/consumer against the package."""

from pathlib import Path

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class WeftTest(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps", "CMakeToolchain"

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def layout(self) -> None:
        cmake_layout(self)

    def program(self) -> str:
        return "run_model" if self.dependencies["weft"].options.with_onnx else "executor_only"

    def build(self) -> None:
        cmake = CMake(self)
        consumer = Path(self.recipe_folder).parents[3] / "tests/packaging/consumer"
        cmake.configure(build_script_folder=str(consumer))
        cmake.build(target=self.program())

    def test(self) -> None:
        if can_run(self):
            self.run(f"./{self.program()}", cwd=self.build_folder, env="conanrun")
