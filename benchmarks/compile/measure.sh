#!/bin/bash
# The time and memory that $CXX takes at -O2 for the kinds of file that a user of Weft has.
set -euo pipefail
include=$(dirname "$(realpath "$0")")/../../include

# measure TITLE [FLAG...] < SOURCE
measure() {
  command time --format "$1: %e s, %M KiB" "${CXX:-g++}" -std=c++20 -O2 "${@:2}" -I"$include" \
    -isystem /usr/include/eigen3 -x c++ -c - -o /dev/null 2>&1
}

measure "All operators (target 90 s and 3 GB)" <<'END'
#include <weft/operators.hpp>
const weft::OperatorRegistry& operators() { return weft::standard_operators(); }
END

measure "Running a model (target 3 s)" <<'END'
#include <weft/runtime.hpp>
bool run(weft::ExecutorBase& executor, const weft::Model& model, weft::TensorView input) {
  return weft::run(executor, model, {input}).ok();
}
END

measure "f32 GEMM (target twice Eigen's)" <<'END'
#include <weft/gemm.hpp>
void multiply(const float* a, const float* b, float* c, long n) {
  weft::gemm(weft::row_major(a, n, n), weft::row_major(b, n, n), weft::row_major(c, n, n));
}
END

eigen='#include <Eigen/Core>
void multiply(const float* a, const float* b, float* c, long n) {
  using Operand = Eigen::Map<const Eigen::MatrixXf>;
  Eigen::Map<Eigen::MatrixXf>(c, n, n).noalias() = Operand(a, n, n) * Operand(b, n, n);
}'
measure "The same in Eigen" <<<"$eigen"
measure "The same in Eigen, for this CPU" -march=native <<<"$eigen"
