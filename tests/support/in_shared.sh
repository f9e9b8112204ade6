#!/bin/sh
# Runs a command in the folder of real models and conformance cases, or tells CTest to skip it.
if [ -z "${WEFT_SHARED:-}" ]; then
  echo "Skipped: WEFT_SHARED does not name a folder with models/ and conformance-1.24/."
  exit 77
fi
cd "$WEFT_SHARED" && exec "$@"
