// The operators that carry a state through a sequence.
#pragma once

#include "weft/lowering/recurrent/recurrent.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds RNN, LSTM, GRU and com.microsoft.DynamicQuantizeLSTM.
inline void add_recurrent_operators(OperatorRegistry& registry) {
  using namespace detail;
  const auto traits = [](Index inputs, Index outputs, const char* own_attributes) {
    return OperatorTraits{
        .inputs = {3, inputs},
        .outputs = {0, outputs},
        .note = "float64 is computed in float32.",
        .attributes = cat("activation_alpha activation_beta activations clip direction hidden_size",
                          own_attributes)};
  };
  registry.add<RecurrentOp>("RNN", traits(6, 2, " layout"), CellKind::rnn);
  registry.add<RecurrentOp>("LSTM", traits(8, 3, " input_forget layout"), CellKind::lstm);
  registry.add<RecurrentOp>("GRU", traits(6, 2, " layout linear_before_reset"), CellKind::gru);
  OperatorTraits quantized = traits(12, 3, " input_forget");
  quantized.note = "Its weights are held as float32.";
  registry.add<RecurrentOp>("com.microsoft.DynamicQuantizeLSTM", quantized, CellKind::lstm, true);
}

}  // namespace weft
