# shellcheck shell=bash disable=SC2154
# The Conan recipe and its test package. The system's libraries stand in for a remote's.

install_conan() { python3 -m venv conan && conan/bin/pip install --quiet 'conan>=2,<3'; }

# create_package OPTION...
create_package() {
  export CONAN_HOME=$work/conan-home
  printf '%s\n' 'include(default)' '[settings]' compiler.cppstd=20 build_type=Debug \
    '[platform_requires]' boost/1.81.0 eigen/3.4.0 protozero/1.7.1 '[conf]' \
    tools.cmake.cmaketoolchain:generator=Ninja "tools.cmake.cmake_layout:test_folder=$work/conan-test" \
    tools.cmake.cmaketoolchain:user_presets= >profile &&
    conan/bin/conan profile detect --force &&
    conan/bin/conan create "$source/cmake/package/conan" --no-remote --profile ./profile "$@"
}

step "install Conan from PyPI" install_conan
step "Conan with every option" create_package -o '&:with_asio=True' -o '&:with_eigen=True'
step "Conan with none" create_package -o '&:with_onnx=False'
