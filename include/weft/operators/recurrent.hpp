// The operators that carry a state through a sequence.
#pragma once

#include "weft/lowering/recurrent/recurrent.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds RNN, LSTM and GRU.
inline void add_recurrent_operators(OperatorRegistry& registry) {
  const auto traits = [](Index inputs, Index outputs) {
    return OperatorTraits{
        .inputs = {3, inputs}, .outputs = {0, outputs}, .note = "float64 is computed in float32."};
  };
  registry.add<detail::RecurrentOp>("RNN", traits(6, 2), detail::CellKind::rnn);
  registry.add<detail::RecurrentOp>("LSTM", traits(8, 3), detail::CellKind::lstm);
  registry.add<detail::RecurrentOp>("GRU", traits(6, 2), detail::CellKind::gru);
}

}  // namespace weft
