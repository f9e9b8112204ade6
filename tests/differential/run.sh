#!/bin/sh
# Runs compare.py with these arguments, or tells CTest to skip it.
if [ -z "${WEFT_ONNX_PYTHON:-}" ]; then
  echo "Skipped: WEFT_ONNX_PYTHON does not name a Python with the packages of requirements.txt."
  exit 77
fi
exec "$WEFT_ONNX_PYTHON" -B "$(dirname "$0")/compare.py" "$@"
