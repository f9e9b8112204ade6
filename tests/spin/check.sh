#!/bin/bash
# check.sh MODEL: the model must hold, and must fail with each of its WITHOUT_ macros.
set -euo pipefail
command -v spin >/dev/null || exit 77
model=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# verify ERRORS [-DMACRO]
verify() {
  spin "${@:2}" -a "$model"
  cc -w -DSAFETY -o pan pan.c
  ./pan -m100000 -w20 >report
  echo "${2:-with every guard}: $(grep -o 'errors: .*' report), $(grep -o '[0-9]* states, stored' report)"
  if ! grep -q "errors: $1\$" report || grep -q 'depth too small' report; then
    cat report
    exit 1
  fi
}

verify 0
for macro in $(grep -oE 'WITHOUT_[A-Z_]+' "$model" | sort -u); do verify 1 "-D$macro"; done
