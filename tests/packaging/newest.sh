# shellcheck shell=bash disable=SC2154
# The newest CMake, Boost and {fmt} of conda-forge, which are far ahead of Debian's.

build_with_newest() {
  newest/bin/cmake -S "$source/tests/packaging/newest" -B with-newest -G Ninja -Werror=dev \
    -DWEFT_SOURCE="$source" -DBoost_ROOT="$work/newest" -Dfmt_ROOT="$work/newest" &&
    newest/bin/cmake --build with-newest && with-newest/newest
}

step "install them" micromamba create --quiet --yes --prefix "$work/newest" --override-channels \
  --channel conda-forge cmake libboost-devel fmt
step "cancel_after and fmt::format, with no warning from CMake" build_with_newest
