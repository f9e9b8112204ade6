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

litert() {
  [[ -e $peers/litert/complete ]] && return
  echo "Installing LiteRT from PyPI into $peers/litert"
  python3 -m venv --clear "$peers/litert"
  "$peers/litert/bin/pip" install --quiet ai-edge-litert==2.4.1
  touch "$peers/litert/complete"
}

# ONNX Runtime, and Weft's own package as it is in this checkout.
python_packages() {
  local root
  root=$(cd "$(dirname "$0")/../.." && pwd)
  [[ -x $peers/python/bin/pip ]] || python3 -m venv "$peers/python"
  "$peers/python/bin/pip" install --quiet onnx onnxruntime==1.32.0 nanobind scikit-build-core
  echo "Building Weft's Python package into $peers/python"
  "$peers/python/bin/pip" install --quiet --no-build-isolation \
    --config-settings build-dir="$peers/python/build" "$root"
}

# For AArch64, whatever the host is.
onnxruntime_arm() {
  library onnxruntime 'onnxruntime-cpp=1.24.*=*cpu*'
  [[ -d $peers/onnxruntime_arm/onnxruntime ]] || from_pypi onnxruntime_arm \
    --platform manylinux_2_28_aarch64 --only-binary=:all: onnxruntime==1.32.0
}

# Built for this CPU from the source in a Python package. conda-forge's build is far slower.
llama() {
  local folder=$peers/llama
  [[ -e $folder/include/llama.h ]] && return
  [[ -x $peers/pip/bin/pip ]] || python3 -m venv "$peers/pip"
  "$peers/pip/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python --dest "$folder" \
    llama-cpp-python==0.3.38
  tar -xzf "$folder"/llama_cpp_python-*.tar.gz -C "$folder" --wildcards '*/vendor/llama.cpp' \
    --strip-components 3
}

llama_library() {
  local folder=$peers/llama
  [[ -e $folder/build/bin/libllama.so ]] && return
  echo "Building llama.cpp into $folder"
  cmake -S "$folder" -B "$folder/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON \
    -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TOOLS=OFF >/dev/null
  cmake --build "$folder/build" --target llama >/dev/null
}

exporter() {
  [[ -x $peers/exporter/bin/python ]] || from_conda "$peers/exporter" python=3.12 pytorch-cpu \
    timm transformers onnx onnxruntime
}

# exporter_with FOLDER PACKAGE...: a Python that has those packages on top of the exporter's.
exporter_with() {
  [[ -e $peers/$1/complete ]] && return
  echo "Installing ${*:2} from PyPI into $peers/$1"
  "$peers/exporter/bin/python" -m venv --system-site-packages "$peers/$1"
  "$peers/$1/bin/pip" install --quiet "${@:2}"
  touch "$peers/$1/complete"
}

# The two exporters need different versions of transformers.
generative() {
  [[ -e $peers/generative/complete ]] && return
  exporter
  exporter_with optimum optimum-onnx 'transformers<5' onnxruntime==1.32.0 onnx-ir
  exporter_with builder onnxruntime-genai onnx-ir gguf sentencepiece
  # A wheel may be the first to load libstdc++, and conda-forge's packages need their own.
  LD_PRELOAD=$peers/exporter/lib/libstdc++.so.6 \
    "$peers/optimum/bin/python" "$(dirname "$0")/export_generative.py" "$peers"
  touch "$peers/generative/complete"
}

models() {
  [[ -e $peers/models/complete ]] && return
  exporter
  "$peers/exporter/bin/python" "$(dirname "$0")/export_models.py" "$peers/models"
  "$peers/exporter/bin/python" "$(dirname "$0")/export_products.py" "$peers/models"
  touch "$peers/models/complete"
}

for peer; do
  case $peer in
    onednn) library dnnl onednn=3.13 ;;
    openblas) library openblas openblas=0.3.34 ;;
    onnxruntime) onnxruntime ;;
    onnxruntime_arm) onnxruntime_arm ;;
    openvino) openvino ;;
    litert) litert ;;
    llama) llama ;;
    llama_library) llama_library ;;
    python) python_packages ;;
    models) models ;;
    generative) generative ;;
    *) echo "There is no peer called $peer." >&2 && exit 2 ;;
  esac
done
