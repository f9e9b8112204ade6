# shellcheck shell=bash disable=SC2154
# The Conan recipe and its test package. The system's libraries stand in for a remote's.

install_conan() { python3 -m venv conan && conan/bin/pip install --quiet 'conan>=2,<3'; }

# create_package OPTION...
create_package() {
  export CONAN_HOME=$work/conan-home
  printf '%s\n' 'include(default)' '[settings]' compiler.cppstd=20 build_type=Debug \
    '[platform_requires]' boost/1.81.0 eigen/3.4.0 flatbuffers/2.0.8 protozero/1.7.1 '[conf]' \
    tools.cmake.cmaketoolchain:generator=Ninja "tools.cmake.cmake_layout:test_folder=$work/conan-test" \
    tools.cmake.cmaketoolchain:user_presets= >profile &&
    conan/bin/conan profile detect --force &&
    conan/bin/conan create package/conan --version "$version" --no-remote --profile ./profile "$@"
}

consume_package() {
  conan/bin/conan install --requires "weft/$version" --no-remote --profile ./profile "$@" \
    --generator CMakeDeps --generator CMakeToolchain --output-folder from-conan &&
    consume from-conan/build run_model -DCMAKE_BUILD_TYPE=Debug -DFROM_CONAN=ON \
      -DCMAKE_TOOLCHAIN_FILE="$work/from-conan/conan_toolchain.cmake"
}

step "write the archive and the recipe" "$source/cmake/package/make.sh" package
step "install Conan from PyPI" install_conan
step "Conan with every option" create_package -o '&:with_asio=True' -o '&:with_eigen=True' \
  -o '&:with_tflite=True'
step "a consumer of the package" consume_package
step "Conan with none" create_package -o '&:with_onnx=False'
echo >>"package/weft-$version.tar.gz"
step "forget the sources" conan/bin/conan remove --confirm weft
step "a changed archive is refused" fails_saying sha256 create_package
