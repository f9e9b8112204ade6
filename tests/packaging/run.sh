#!/bin/bash
# run.sh [PART...]: uses Weft from outside the checkout. A part is another script in this folder.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d -t 'weft packaging XXXXXX')
trap 'rm -rf "$work"' EXIT
cd "$work"
# shellcheck disable=SC2034
version=$(sed -nE 's/^#define WEFT_VERSION_\w+ //p' "$source/include/weft/version.hpp" | paste -sd.)
cp -r "$source/tests/packaging/consumer" consumer

# step TITLE COMMAND...: shows the command's output only if it fails.
step() {
  echo "packaging: $1"
  "${@:2}" >log 2>&1 || { tail -n 60 log && exit 1; }
}

# consume FOLDER TARGET OPTION...
consume() {
  cmake -S consumer -B "$1" -G Ninja "${@:3}" && cmake --build "$1" --target "$2" && "$1/$2"
}

fails_saying() { ! "${@:2}" >said 2>&1 && grep -F "$1" said; }

(($#)) || set -- cmake release_1 tool conan vcpkg newest musl flags
for part; do
  # shellcheck disable=SC1090
  . "$source/tests/packaging/$part.sh"
done
