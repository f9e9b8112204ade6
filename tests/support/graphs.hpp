// Making, running and comparing small graphs.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/runtime.hpp"
#include "weft/runtime/options.hpp"

namespace weft {
class OperatorRegistry;
}

namespace weft::test {

/// Floats from -1 to 1; integers from -100 or 0 to 100, or over their whole range if 8 bits wide.
Tensor random_tensor(const Shape& shape, unsigned seed = 1, DataType type = DataType::f32);

/// Calls `compile`, which is slow to build and so is built only once, for all tests.
Model make_model(Graph graph, const OperatorRegistry& operators, const ModelOptions& options = {});

/// Runs on this thread and returns copies of the outputs. Throws if the request fails.
std::vector<Tensor> run_model(const Model& model, const std::vector<Tensor>& inputs);

/// How a node under test is given one input.
struct Argument {
  enum class Form : std::uint8_t { absent, input, constant, channels_last };

  Argument() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Argument(Tensor tensor, Form how = Form::input) : value(std::move(tensor)), form(how) {}

  Tensor value;
  Form form = Form::absent;
};

inline Argument constant(const Tensor& value) { return {value, Argument::Form::constant}; }

/// The same values, as a view of memory in which axis 1 is innermost, as after a convolution.
inline Argument channels_last(const Tensor& value) {
  return {value, Argument::Form::channels_last};
}

struct NodeCase {
  std::string op;
  std::vector<Argument> arguments{};
  Attributes attributes{};
  int opset = newest_opset;
  int outputs = 1;
  ModelOptions options{};
};

/// Loads and runs a graph of one node. Throws if either fails.
std::vector<Tensor> run_node(const OperatorRegistry& operators, const NodeCase& node);

/// Empty if types and shapes are equal and |got - expected| <= tolerance * (1 + |expected|) for
/// each element, with NaN equal to NaN. Otherwise describes the first difference.
std::string difference(const TensorView& got, const TensorView& expected, double tolerance = 0);

}  // namespace weft::test
