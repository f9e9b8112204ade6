#include "tools/support/networks.hpp"

#include <cmath>

#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace tools {
namespace {

using weft::DataType;
using weft::Index;
using weft::Value;

/// Scaled so that activations keep their size from layer to layer. The first axis is the outputs.
Value random_weights(weft::GraphBuilder& net, const weft::Shape& shape) {
  const Index fan_in = shape.elements() / shape[0];
  const float scale = std::sqrt(6 / static_cast<float>(fan_in));
  return net.constant(random_tensor(DataType::f32, shape, scale));
}

Workload with_random_input(const char* name, const weft::GraphBuilder& net) {
  const weft::Model model = compile_graph(net.graph());
  return {name, model, random_inputs(model.inputs(), choose_shapes(model.inputs(), {}))};
}

}  // namespace

Workload make_keyword_network() {
  weft::GraphBuilder net(weft::linked_operators());
  Value x = net.input("features", DataType::f32, {16, 96});
  for (const Index width : {192, 192, 12}) {
    x = net.add("Gemm", {x, random_weights(net, {width, x.shape->back()})}, {{"transB", 1}});
    x = net.add("Relu", {x});
  }
  net.output("scores", x);
  return with_random_input("a keyword network", net);
}

Workload make_image_network() {
  weft::GraphBuilder net(weft::linked_operators());
  Value x = net.input("picture", DataType::f32, {1, 3, 192, 192});
  for (const Index channels : {64, 64, 64, 64, 64, 3}) {
    const Value weights = random_weights(net, {channels, (*x.shape)[1], 3, 3});
    x = net.add("Relu", {net.add("Conv", {x, weights}, {{"pads", weft::Ints{1, 1, 1, 1}}})});
  }
  net.output("enhanced", x);
  return with_random_input("an image network", net);
}

}  // namespace tools
