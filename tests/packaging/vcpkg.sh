# shellcheck shell=bash disable=SC2154
# The vcpkg port. Empty ports stand in for the dependencies, which the system provides.

# vcpkg's scripts do not quote their paths.
vcpkg_work=$(mktemp -d)
trap 'rm -rf "$work" "$vcpkg_work"' EXIT
export VCPKG_ROOT=$vcpkg_work/tool/share/vcpkg VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1
export VCPKG_BINARY_SOURCES=clear

install_port() {
  local port
  for port in boost-asio eigen3 flatbuffers protozero; do
    mkdir -p "$vcpkg_work/ports/$port"
    echo "{\"name\": \"$port\", \"version\": \"1\"}" >"$vcpkg_work/ports/$port/vcpkg.json"
    echo 'set(VCPKG_POLICY_EMPTY_PACKAGE enabled)' >"$vcpkg_work/ports/$port/portfile.cmake"
  done
  "$vcpkg_work/tool/bin/vcpkg" install 'weft[asio,eigen,tflite]' --enforce-port-checks \
    --overlay-ports="$vcpkg_work/package/vcpkg" --overlay-ports="$vcpkg_work/ports"
}

step "write the archive and the port" "$source/cmake/package/make.sh" "$vcpkg_work/package"
step "install vcpkg from conda-forge" micromamba create --quiet --yes --prefix "$vcpkg_work/tool" \
  --override-channels --channel conda-forge vcpkg
step "vcpkg with every feature" install_port
step "a consumer of the port" consume ported run_model '-DCOMPONENTS=onnx;tflite;asio;burst;eigen' \
  -DCMAKE_TOOLCHAIN_FILE="$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake"
