# shellcheck shell=bash disable=SC2154
# The forms that CMake makes or reads: an install tree, an archive and a source tree.

install_and_move() {
  cmake -S "$source" -B weft -DBUILD_TESTING=OFF && cmake --install weft --prefix installed &&
    mv installed moved
}

follow_readme() {
  cmake -S "$source/tests/packaging/minimal" -B minimal -DCMAKE_PREFIX_PATH="$work/moved" &&
    cmake --build minimal && minimal/app
}

unpack_archive() {
  (cd weft && cpack) && mkdir unpacked && tar -xf weft/weft-*.tar.gz -C unpacked --strip-components=1
}

use_pkg_config() {
  PKG_CONFIG_PATH=unpacked/share/pkgconfig pkg-config --cflags --libs weft |
    xargs c++ -std=c++20 consumer/executor_only.cpp -o plain && ./plain
}

make_repository() {
  mkdir repository && cp -r "$source"/{CMakeLists.txt,LICENSE,cmake,include} repository &&
    git -C repository init --initial-branch=main && git -C repository add . &&
    git -C repository -c user.name=test -c user.email=test@localhost commit --message=Weft
}

# The linker's map lists the copies of inline functions that it has left out.
prefers_the_library() {
  consume found run_model -DCMAKE_SHARED_LINKER_FLAGS=-Wl,-Map=loader.map &&
    sed -n '/^Discarded input/,/^Memory Conf/p' found/loader.map >discarded &&
    grep -q loader.cpp.o discarded && ! grep -A1 '^ \.text\._Z' discarded | grep -q liboperators
}

ask_for_version() {
  mkdir -p "wants $1" &&
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(app CXX)' \
      "find_package(weft $1 CONFIG REQUIRED)" >"wants $1/CMakeLists.txt" &&
    cmake -S "wants $1" -B "wants $1" -DCMAKE_PREFIX_PATH="$work/moved"
}

take_from_a_temporary() {
  c++ -std=c++20 -fsyntax-only -Werror -Imoved/include -include weft/runtime/outputs.hpp -x c++ - \
    <<<'weft::TensorView output = weft::InferenceResult().outputs[0];'
}

without_dependencies=(-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON
  -DWEFT_PROTOZERO_INCLUDE_DIR=)

step "install with no build step, then move the tree" install_and_move
step "the lines of the README" follow_readme
step "find_package with a component" \
  consume found run_model -DCMAKE_PREFIX_PATH="$work/moved" -DCOMPONENTS=onnx
step "the operators' library has the say on inline functions" prefers_the_library
step "that library is optimized though no build type is named" \
  grep -qe -O2 -r found --include=flags.make --include=build.ninja
step "this version serves its own number" ask_for_version "$version"
step "it does not serve 0.0.1" fails_saying "were considered" ask_for_version 0.0.1
step "an output of a temporary result is a warning" fails_saying "keep the result" take_from_a_temporary
step "find_package with no Boost, Eigen or protozero" \
  consume bare executor_only -DCMAKE_PREFIX_PATH="$work/moved" "${without_dependencies[@]}"
step "a missing dependency is named" fails_saying "onnx needs protozero" \
  cmake bare -DCOMPONENTS=onnx
step "CPack archive" unpack_archive
step "pkg-config" use_pkg_config
step "add_subdirectory" consume nested run_model -DWEFT_SOURCE="$source"
step "a git repository" make_repository
step "FetchContent" consume fetched run_model -DWEFT_URL="$work/repository"
