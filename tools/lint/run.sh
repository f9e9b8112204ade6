#!/bin/bash
# run.sh [CHECK...]: the checks of `./dev lint`, by default all. Each runs even if another fails.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

check_format() { sources '*.hpp' '*.cpp' '*.inl' | xargs -0 clang-format-19 --dry-run --Werror; }

check_floors() { python3 tools/lint/floors.py; }

check_layout() { python3 -B tools/lint/layout.py; }

tools=build/lint-tools

need_tools() {
  ! cmp -s tools/lint/requirements.txt $tools/requirements.txt || return 0
  echo "Installing ruff, mypy and nanobind's headers from PyPI into $tools"
  python3 -m venv $tools && $tools/bin/pip install --quiet -r tools/lint/requirements.txt &&
    cp tools/lint/requirements.txt $tools
}

check_scripts() {
  local status=0
  need_tools || return
  sources '*.py' | xargs -0 $tools/bin/ruff check --quiet || status=1
  sources '*.py' | xargs -0 $tools/bin/ruff format --quiet --diff || status=1
  sources '*.py' ':!tests/*' ':!python/tests/*' ':!*/test_package/*' | xargs -0 $tools/bin/mypy --no-error-summary || status=1
  sources '*.sh' dev .ci/run | xargs -0 shellcheck --severity=warning || status=1
  return $status
}

# Compiles all include paths of release 1 together, and each entry header alone. The examples and the
# tests of the interface are compiled alone too, because a batch would hide an include that is missing.
check_headers() {
  local file
  {
    awk '!/^#/ { printf " -include%s", $1 } END { print " /dev/null" }' \
      tests/interface/release_1_headers.txt
    for file in include/weft/{,operators/}*.hpp; do echo "-include$file /dev/null"; done
    printf '%s\n' examples/*.cpp tests/interface/*.cpp
  } | xargs -L 1 -P "$jobs" clang++-19 -std=c++20 -fsyntax-only -Iinclude -Itests \
    -isystem /usr/include/eigen3 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -x c++
}

check_reference() {
  mkdir -p build/reference && doxygen tools/Doxyfile &&
    python3 tools/lint/interface.py build/reference/weft.tag
}

check_snippets() { python3 tools/lint/snippets.py; }

check_tidy() {
  need_tools || return
  cmake --preset clang -B build/lint --log-level=WARNING -DWEFT_BENCHMARKS="${WEFT_BENCHMARKS:-}" \
    -DWEFT_PEERS="$WEFT_PEERS" -DWEFT_UNITY=OFF >/dev/null &&
    python3 tools/lint/tidy.py build/lint --jobs "$jobs"
}

(($#)) || set -- format floors layout scripts headers reference snippets tidy
failed=()
for check; do
  SECONDS=0
  case $check in
    format) check_format ;;
    floors) check_floors ;;
    layout) check_layout ;;
    scripts) check_scripts ;;
    headers) check_headers ;;
    reference) check_reference ;;
    snippets) check_snippets ;;
    tidy) check_tidy ;;
    *) echo "There is no check called $check." >&2 && exit 2 ;;
  esac || failed+=("$check")
  echo "lint: $check took $SECONDS s"
done
((${#failed[@]} == 0)) || { echo "lint: failed: ${failed[*]}" >&2 && exit 1; }
