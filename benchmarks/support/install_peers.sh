#!/bin/bash
# install_peers.sh FOLDER PEER...: puts the benchmarks' peers in FOLDER, unless they are there.
set -euo pipefail
peers=$1
shift

# from_conda PREFIX SPEC...
from_conda() {
  local prefix=$1 tool verb=create
  shift
  if ! tool=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "This needs $* from conda-forge, but there is no micromamba, mamba or conda on the PATH." >&2
    echo "Install one of them, or put those packages into $prefix in another way." >&2
    exit 2
  fi
  [[ -d $prefix/conda-meta ]] && verb=install
  echo "Installing $* from conda-forge into $prefix"
  "$tool" "$verb" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# library NAME SPEC
library() { [[ -e $peers/conda/lib/lib$1.so ]] || from_conda "$peers/conda" "$2"; }

# from_pypi FOLDER PIP_ARGUMENT...: unpacks a wheel without the packages that it depends on.
from_pypi() {
  echo "Installing ${*: -1} from PyPI into $peers/$1"
  [[ -x $peers/pip/bin/pip ]] || python3 -m venv "$peers/pip"
  "$peers/pip/bin/pip" install --quiet --no-deps --no-compile --target "$peers/$1" "${@:2}"
}

# Only the C++ runtime in the wheel is used; its telemetry package is not installed.
openvino() { [[ -d $peers/openvino/openvino/libs ]] || from_pypi openvino openvino; }

# conda-forge's build is older than the one in the wheel, but its headers serve.
onnxruntime() {
  library onnxruntime 'onnxruntime-cpp=1.24.*=*cpu*'
  local folder=$peers/onnxruntime/onnxruntime/capi
  [[ -e $folder/libonnxruntime.so.1 ]] && return
  from_pypi onnxruntime onnxruntime==1.32.0
  ln -s "$folder"/libonnxruntime.so.1.* "$folder/libonnxruntime.so.1"
}

models() {
  [[ -e $peers/models/complete ]] && return
  [[ -x $peers/exporter/bin/python ]] || from_conda "$peers/exporter" python=3.12 pytorch-cpu \
    timm transformers onnx onnxruntime
  "$peers/exporter/bin/python" "$(dirname "$0")/export_models.py" "$peers/models"
  "$peers/exporter/bin/python" "$(dirname "$0")/export_products.py" "$peers/models"
  touch "$peers/models/complete"
}

for peer; do
  case $peer in
    onednn) library dnnl onednn=3.13 ;;
    openblas) library openblas openblas=0.3.34 ;;
    onnxruntime) onnxruntime ;;
    openvino) openvino ;;
    models) models ;;
    *) echo "There is no peer called $peer." >&2 && exit 2 ;;
  esac
done
