#!/bin/bash
# run.sh [QUESTION.wav [ANSWER.wav]]: installs what the assistant needs under
# build/assistant, fetches its models and runs it. The first time takes some gigabytes.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
work=$root/build/assistant

if [[ ! -e $work/env/complete ]]; then
  python3 -m venv "$work/env"
  "$work/env/bin/pip" install --requirement "$here/requirements.txt" "$root"
  touch "$work/env/complete"
fi
export ORT_DISABLE_TELEMETRY=1
"$work/env/bin/python" "$here/fetch_models.py" "$work/models"
exec "$work/env/bin/python" "$here/assistant.py" --models "$work/models" "$@"
