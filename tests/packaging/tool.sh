# shellcheck shell=bash disable=SC2154
# The tool, installed with the library by someone who has none of the tests' dependencies.

install_tool() {
  cmake -S "$source" -B tool -G Ninja -DWEFT_INSTALL_TOOL=ON -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON && [[ ! -e tool/tests ]] &&
    cmake --build tool && cmake --install tool --prefix with-tool
}

step "install the tool" install_tool
step "the installed tool checks its kernels" with-tool/bin/weft report --seconds 0.1
step "the library came with it" test -f with-tool/include/weft/runtime.hpp
