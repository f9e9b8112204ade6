// Loads and runs graphs that are written as in graph_text.hpp.
#pragma once

#include <string>
#include <vector>

#include "support/graph_text.hpp"
#include "support/graphs.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {

inline Model text_model(const std::string& text, const ModelOptions& options = {}) {
  return make_model(GraphText::parse(text), linked_operators(), options);
}

/// A random tensor for each input of a model that has no open sizes.
inline std::vector<Tensor> random_inputs(const Model& model) {
  std::vector<Tensor> inputs;
  for (const ValueInfo& input : model.inputs()) {
    inputs.push_back(
        random_tensor(*input.shape, static_cast<unsigned>(inputs.size()), *input.type));
  }
  return inputs;
}

/// Why loading the graph, or running it on random inputs, fails. Empty if neither does.
inline std::string text_refusal(const std::string& text, const ModelOptions& options = {}) {
  try {
    const Model model = text_model(text, options);
    run_model(model, random_inputs(model));
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

}  // namespace weft::test
