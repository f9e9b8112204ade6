#!/bin/sh
# run.sh SCRIPT [ARGUMENT...]: runs a comparison with another runtime, or tells CTest to skip it.
if [ -z "${WEFT_ONNX_PYTHON:-}" ]; then
  echo "Skipped: WEFT_ONNX_PYTHON does not name a Python with the packages of requirements.txt."
  exit 77
fi
PYTHONPATH=$(dirname "$0")/../support exec "$WEFT_ONNX_PYTHON" -B "$@"
