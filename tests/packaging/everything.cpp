// Makes a compiler read every public header, and emit the operators and the kernels of every type.
#include <weft/asio.hpp>
#include <weft/burst.hpp>
#include <weft/eigen.hpp>
#include <weft/executor.hpp>
#include <weft/gemm.hpp>
#include <weft/graph.hpp>
#include <weft/linked_operators.hpp>
#include <weft/onnx.hpp>
#include <weft/operators.hpp>
#include <weft/ping_pong.hpp>
#include <weft/runtime.hpp>
#include <weft/serve.hpp>
#include <weft/version.hpp>

using weft::detail::GemmKernels;

extern const std::array<const void*, 2> half_kernels = {
    &GemmKernels<weft::Float16, weft::detail::Float16Sums>::all,
    &GemmKernels<weft::BFloat16, weft::BFloat16>::all};

bool run_once(const char* path) {
  weft::Executor<> executor;
  return weft::run(executor, weft::load_onnx(path, weft::standard_operators()), {}).ok();
}
