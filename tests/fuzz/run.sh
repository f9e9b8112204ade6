#!/bin/bash
# run.sh BUILD NAME [SECONDS [FLAG...]]: writes the seeds of a fuzzer that is built, and runs it.
#
# Without SECONDS it starts from the seeds alone, with a fixed seed and a fixed number of runs.
# With SECONDS it also keeps what it learns for the next time.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$1 name=$2 seconds=${3:-}
work=$build/work/$name

rm -rf "$work/seeds" "$work/brief"
mkdir -p "$work"/{seeds,brief,corpus,findings}
if [[ -f $here/${name}_seeds.py ]]; then
  # The system's own Python, for which its packages of NumPy and ONNX are installed.
  PATH=/usr/bin:$PATH python3 -B "$here/${name}_seeds.py" "$work/seeds"
else
  "$build/bin/fuzz_${name}_seeds" "$work/seeds"
fi

flags=(-runs=100000 -timeout=60 -print_final_stats=1 "-artifact_prefix=$work/findings/")
[[ ! -f $here/$name.dict ]] || flags+=("-dict=$here/$name.dict")
[[ ! -f $here/$name.flags ]] || mapfile -t -O ${#flags[@]} flags < <(grep '^-' "$here/$name.flags")
if [[ $seconds ]]; then
  flags+=(-runs=-1 "-max_total_time=$seconds" "$work/corpus")
else
  # Compared values include addresses, so as hints they would make each run differ.
  flags+=(-seed=1 -use_cmp=0 -reload=0 -verbosity=0 -print_funcs=0 "$work/brief")
fi

echo "Fuzzing $name"
export UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
exec "$build/bin/fuzz_$name" "${flags[@]}" "${@:4}" "$work/seeds"
