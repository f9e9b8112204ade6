# shellcheck shell=bash disable=SC2154
# Every public header and all kernels, without a warning, under the flags that users pass. The
# presets cover C++20 at -O2.

# compile COMPILER FLAG...
compile() {
  "$@" -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -I"$source/include" \
    -isystem /usr/include/eigen3 -c "$source/tests/packaging/everything.cpp" -o /dev/null
}

for flags in \
  "g++ -std=c++20 -O0" \
  "g++ -std=c++23 -O3 -march=native" \
  "clang++-19 -std=c++23 -O0" \
  "clang++-19 -std=c++20 -O3 -march=native" \
  "aarch64-linux-gnu-g++ -std=c++20 -O0 -mcpu=cortex-a53" \
  "aarch64-linux-gnu-g++ -std=c++20 -O0 -mcpu=cortex-a72+crypto" \
  "aarch64-linux-gnu-g++ -std=c++20 -O0 -march=armv8.2-a+rcpc+ssbs" \
  "aarch64-linux-gnu-g++ -std=c++20 -O0 -march=armv8-a+sve" \
  "aarch64-linux-gnu-g++ -std=c++20 -O0 -mcpu=cortex-a76"; do
  # shellcheck disable=SC2086
  step "$flags" compile $flags
done
