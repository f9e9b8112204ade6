# shellcheck shell=bash disable=SC2154
# The tool, and with it the library and burst, on musl and libc++. Zig brings both, with Clang.

install_zig() { python3 -m venv zig && zig/bin/pip install --quiet ziglang==0.15.2; }

# The system's own C headers must stay out of sight, so the libraries' get a folder of their own.
build_on_musl() {
  mkdir musl-include &&
    ln -s /usr/include/{boost,CLI,flatbuffers,nlohmann,protozero} musl-include &&
    printf '%s\n' '#include <weft/linked_operators.hpp>' '#include <weft/operators.hpp>' \
      'static_assert(std::formattable<weft::Shape, char> && std::formattable<weft::Status, char>);' \
      'const weft::OperatorRegistry& weft::linked_operators() { return standard_operators(); }' \
      >operators.cpp &&
    zig/bin/python -m ziglang c++ -target "$(uname -m)-linux-musl" -mcpu=baseline -std=c++23 -O0 -g0 \
      -fno-sanitize=undefined -I"$source" -I"$source/include" -isystem musl-include operators.cpp \
      "$source"/tools/{support,weft,weft/commands}/*.cpp -o weft-musl
}

test_on_musl() {
  PYTHONPATH=$source/tests/support /usr/bin/python3 -B "$source/tests/cli/$1_test.py" "$work/weft-musl"
}

step "install Zig from PyPI" install_zig
step "build the tool on musl" build_on_musl
for name in commands run serve; do step "the tests of $name on musl" test_on_musl "$name"; done
