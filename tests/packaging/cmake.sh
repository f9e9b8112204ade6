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

without_dependencies=(-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON
  -DWEFT_PROTOZERO_INCLUDE_DIR=)

step "install with no build step, then move the tree" install_and_move
step "the lines of the README" follow_readme
step "find_package with a component" \
  consume found run_model -DCMAKE_PREFIX_PATH="$work/moved" -DCOMPONENTS=onnx
step "find_package with no Boost, Eigen or protozero" \
  consume bare executor_only -DCMAKE_PREFIX_PATH="$work/moved" "${without_dependencies[@]}"
step "a missing dependency is named" fails_saying "onnx needs protozero" \
  cmake bare -DCOMPONENTS=onnx
step "CPack archive" unpack_archive
step "pkg-config" use_pkg_config
step "add_subdirectory" consume nested run_model -DWEFT_SOURCE="$source"
step "a git repository" make_repository
step "FetchContent" consume fetched run_model -DWEFT_URL="$work/repository"
