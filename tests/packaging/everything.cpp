// Makes a compiler read every public header, and emit the operators and the kernels of every type.
#include <weft/asio.hpp>
#include <weft/burst.hpp>
#include <weft/eigen.hpp>
#include <weft/executor.hpp>
#include <weft/gemm.hpp>
#include <weft/generate.hpp>
#include <weft/generate/async.hpp>
#include <weft/graph.hpp>
#include <weft/linked_operators.hpp>
#include <weft/onnx.hpp>
#include <weft/operators.hpp>
#include <weft/ping_pong.hpp>
#include <weft/runtime.hpp>
#include <weft/serve.hpp>
#include <weft/tflite.hpp>
#include <weft/version.hpp>

using weft::detail::GemmKernels;

extern const std::array<const void*, 2> half_kernels = {
    &GemmKernels<weft::Float16, weft::detail::Float16Sums>::all,
    &GemmKernels<weft::BFloat16, weft::BFloat16>::all};

extern const std::array families = {
    weft::add_activation_operators,    weft::add_binary_operators,
    weft::add_attention_operators,     weft::add_block_quantized_operators,
    weft::add_random_operators,        weft::add_sequence_operators,
    weft::add_signal_operators,        weft::add_control_operators,
    weft::add_einsum_operators,        weft::add_image_operators,
    weft::add_linear_operators,        weft::add_movement_operators,
    weft::add_normalization_operators, weft::add_pooling_operators,
    weft::add_quantized_operators,     weft::add_recurrent_operators,
    weft::add_reduction_operators,     weft::add_shape_operators,
    weft::add_unary_operators};

bool run_once(const char* path) {
  weft::Executor<> executor;
  const auto& operators = weft::standard_operators();
  const weft::TfliteOptions options{
      .signature = "", .max_nodes = 100, .max_nesting = 2, .max_extra_bytes = 0};
  if (!weft::is_tflite(path)) return weft::run(executor, weft::load_onnx(path, operators), {}).ok();
  return weft::read_tflite(path).state.empty() &&
         weft::run(executor, weft::load_tflite(path, operators, {}, options), {}).ok();
}
