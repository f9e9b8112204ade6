"""Weft for Conan 2. `./dev package` writes the conandata.yml that names its sources."""

from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, get
from conan.tools.layout import basic_layout

required_conan_version = ">=2.1"

# For each option: the package that it needs, the part of that which it uses, and its targets.
PARTS = {
    "onnx": ("protozero/[>=1.7.1 <2]", "protozero::protozero", ["onnx"]),
    "tflite": ("flatbuffers/[>=2.0.6]", "flatbuffers::flatbuffers", ["tflite"]),
    "asio": ("boost/[>=1.81 <2]", "boost::headers", ["asio", "burst"]),
    "eigen": ("eigen/[>=3.4]", "eigen::eigen", ["eigen"]),
}
MODULES = Path("lib", "cmake", "weft")


class Weft(ConanFile):  # type: ignore[misc]
    name = "weft"
    description = "Neural networks of different urgency on a few CPU cores"
    license = "MIT"
    topics = "inference", "scheduling", "onnx", "tflite", "header-only"
    package_type = "header-library"
    # Conan replaces these two with objects of its own.
    settings: Any = "os", "arch", "compiler", "build_type"
    options: Any = {f"with_{part}": [True, False] for part in PARTS}
    default_options = {f"with_{part}": part == "onnx" for part in PARTS}
    no_copy_source = True

    def chosen_parts(self) -> list[tuple[str, str, list[str]]]:
        return [PARTS[part] for part in PARTS if self.options.get_safe(f"with_{part}")]

    def layout(self) -> None:
        basic_layout(self, src_folder="src")

    def requirements(self) -> None:
        for reference, _, _ in self.chosen_parts():
            self.requires(reference, transitive_headers=True)

    def package_id(self) -> None:
        self.info.clear()

    def validate(self) -> None:
        check_min_cppstd(self, 20)
        if self.settings.os != "Linux":
            raise ConanInvalidConfiguration("Weft runs only on Linux")

    def source(self) -> None:
        get(self, **self.conan_data["sources"][self.version], strip_root=True)

    def package(self) -> None:
        source, package = Path(self.source_folder), Path(self.package_folder)
        copy(self, "LICENSE", source, package / "licenses")
        copy(self, "*", source / "include", package / "include")
        copy(self, "weft-operators.cmake", source / "cmake/package", package / MODULES)

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_target_name", "weft::all")
        # This file only defines `weft_add_operators`. Conan generates the package files.
        self.cpp_info.set_property("cmake_build_modules", [str(MODULES / "weft-operators.cmake")])
        # A dependency that the profile takes from the system is none of Conan's.
        packages = {each.ref.name for each in self.dependencies.direct_host.values()}
        needs: dict[str, list[str]] = {"weft": []}
        for _, used, targets in self.chosen_parts():
            is_package = used.partition("::")[0] in packages
            needs |= dict.fromkeys(targets, ["weft", used] if is_package else ["weft"])
        for target, requires in needs.items():
            component = self.cpp_info.components[target]
            component.requires = requires
            component.bindirs = []
            component.libdirs = []
        self.cpp_info.components["weft"].system_libs = ["pthread"]
        self.cpp_info.components["weft"].builddirs = [str(MODULES)]
