// Fourier transforms and their windows.
#pragma once

#include "weft/lowering/signal/fourier.hpp"
#include "weft/lowering/signal/windows.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds DFT, STFT, HannWindow, HammingWindow, BlackmanWindow and MelWeightMatrix.
inline void add_signal_operators(OperatorRegistry& registry) {
  using namespace detail;
  const char* const note = "Lengths of up to 2³⁰. Those with no prime factor above 5 are fastest.";
  registry.add<FunctionOp>("DFT",
                           {.inputs = {1, 3},
                            .value_inputs = {1, 2},
                            .note = note,
                            .attributes = "axis inverse onesided"},
                           dft_op);
  registry.add<FunctionOp>(
      "STFT", {.inputs = {2, 4}, .value_inputs = {1, 3}, .note = note, .attributes = "onesided"},
      stft_op);
  OperatorTraits window{.value_inputs = {0}, .attributes = "output_datatype periodic"};
  registry.add<FunctionOp>("HannWindow", window, cosine_window_op, WindowKind::hann);
  registry.add<FunctionOp>("BlackmanWindow", window, cosine_window_op, WindowKind::blackman);
  window.attributes = "alpha beta output_datatype periodic";
  registry.add<FunctionOp>("HammingWindow", window, cosine_window_op, WindowKind::hamming);
  registry.add<FunctionOp>("MelWeightMatrix",
                           {.inputs = {5},
                            .value_inputs = {0, 1, 2, 3, 4},
                            .attributes = "output_datatype",
                            .typed_like = {-1}},
                           mel_weight_matrix_op);
}

}  // namespace weft
