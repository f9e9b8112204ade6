"""Weft for Conan 2: `conan create cmake/package/conan`."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy

DEPENDENCIES = {
    "onnx": "protozero/[>=1.7.1]",
    "tflite": "flatbuffers/[>=2.0.6]",
    "asio": "boost/[>=1.81]",
    "eigen": "eigen/[>=3.4]",
}


class Weft(ConanFile):  # type: ignore[misc]
    name = "weft"
    description = "Neural networks of different urgency on a few CPU cores"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {f"with_{component}": [True, False] for component in DEPENDENCIES}
    default_options = {f"with_{component}": component == "onnx" for component in DEPENDENCIES}

    def checkout(self) -> Path:
        return Path(self.recipe_folder).parents[2]

    def set_version(self) -> None:
        header = (self.checkout() / "include/weft/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define WEFT_VERSION_\w+ (\d+)", header))

    def export_sources(self) -> None:
        for pattern in ("CMakeLists.txt", "LICENSE", "include/*", "cmake/*.cmake", "cmake/*.in"):
            copy(self, pattern, self.checkout(), self.export_sources_folder)

    def requirements(self) -> None:
        for component, reference in DEPENDENCIES.items():
            if getattr(self.options, f"with_{component}"):
                self.requires(reference, transitive_headers=True)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        CMakeToolchain(self).generate()

    def build(self) -> None:
        CMake(self).configure({"BUILD_TESTING": "OFF"})

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_id(self) -> None:
        self.info.clear()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        self.cpp_info.system_libs = ["pthread"]
        # Weft's own package files have the components and `weft_add_operators`.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/weft"]
