// How a stream feeds its inputs from its own outputs. detail/stream_core.hpp keeps the state.
#pragma once

#include <optional>
#include <string>

#include "weft/core/tensor.hpp"

namespace weft {

/// An output that becomes an input of the next step.
struct Feedback {
  std::string output;
  std::string input;
  /// What the first step gets. By default zeros, with 1 for each open size.
  std::optional<Tensor> initial{};
};

}  // namespace weft
