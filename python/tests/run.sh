#!/bin/bash
# run.sh [PYTEST_ARGUMENT...]: builds an sdist, a wheel of that, and tests the installed wheel from
# outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$root/build/python

[[ -x $work/env/bin/pytest ]] || python3 -m venv "$work/env"
"$work/env/bin/pip" install --quiet build --requirement "$root/python/tests/requirements.txt"
rm -rf "$work/dist"
echo "Building the wheel in $work/dist"
"$work/env/bin/python" -m build --outdir "$work/dist" -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON "$root" >"$work/build.log" 2>&1 ||
  { cat "$work/build.log" && exit 1; }
"$work/env/bin/pip" install --quiet --force-reinstall --no-deps "$work"/dist/*.whl
cd "$work"
exec env/bin/pytest --quiet -p no:cacheprovider "$root/python/tests" "$@"
