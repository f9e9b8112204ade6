#include "tools/support/kernel_checks.hpp"

#include <cmath>
#include <numeric>

#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/test_data.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace tools {
namespace {

/// One node, with the input `x` and perhaps constant weights.
struct KernelTrial {
  const char* op;
  weft::Tensor x;
  std::optional<weft::Tensor> weights{};
  weft::Attributes attributes{};
  weft::Tensor expected{};

  [[nodiscard]] std::string mismatch(const Runner& runner) const {
    weft::GraphBuilder net(weft::linked_operators());
    const weft::Value input = net.input("x", x.type(), x.shape());
    net.output("y", weights ? net.add(op, {input, net.constant(*weights)}, attributes)
                            : net.add(op, {input}, attributes));
    weft::Workspace workspace(compile_graph(net.graph()));
    const Tolerance exact{.rtol = 0, .atol = 0};
    const Tolerance rounding{.min_snr_db = 90};
    return find_mismatch(runner.run(workspace, {&x, 1})[0], expected,
                         weft::is_floating(x.type()) ? rounding : exact);
  }
};

/// The operand types of a trial in floats, or in 8-bit integers.
template <class X, class W, class Y>
struct KernelTrials {
  static constexpr bool has_floats = std::is_floating_point_v<X>;

  static KernelTrial start(const char* op, const weft::Shape& x, const weft::Shape& w,
                           const weft::Shape& y) {
    return {op,
            random_tensor(weft::data_type_of<X>, x),
            random_tensor(weft::data_type_of<W>, w),
            {},
            weft::Tensor(weft::data_type_of<Y>, y)};
  }

  static KernelTrial product(weft::Index rows) {
    constexpr weft::Index depth = 301;
    constexpr weft::Index columns = 77;
    KernelTrial trial = start(has_floats ? "MatMul" : "MatMulInteger", {rows, depth},
                              {depth, columns}, {rows, columns});
    const X* x = trial.x.values<X>().data();
    const W* w = trial.weights->template values<W>().data();
    Y* y = trial.expected.values<Y>().data();
    for (weft::Index at = 0; at < rows * columns; ++at) {
      for (weft::Index k = 0; k < depth; ++k) {
        y[at] += x[at / columns * depth + k] * w[k * columns + at % columns];
      }
    }
    return trial;
  }

  /// Over a square image without padding. The input and the output have the same channels.
  static KernelTrial convolution(weft::Index kernel, weft::Index stride, bool is_depthwise) {
    constexpr weft::Index channels = 37;
    constexpr weft::Index size = 23;
    const weft::Index depth = is_depthwise ? 1 : channels;
    const weft::Index side = (size - kernel) / stride + 1;
    KernelTrial trial = start(has_floats ? "Conv" : "ConvInteger", {1, channels, size, size},
                              {channels, depth, kernel, kernel}, {1, channels, side, side});
    trial.attributes = {{"group", channels / depth}, {"strides", weft::Ints{stride, stride}}};
    const X* x = trial.x.values<X>().data();
    const W* w = trial.weights->template values<W>().data();
    Y* y = trial.expected.values<Y>().data();
    const weft::Index terms = depth * kernel * kernel;
    for (weft::Index at = 0; at < channels * side * side; ++at) {
      const weft::Index to = at / (side * side);
      for (weft::Index term = 0; term < terms; ++term) {
        const weft::Index from = is_depthwise ? to : term / (kernel * kernel);
        const weft::Index row = at / side % side * stride + term / kernel % kernel;
        const weft::Index column = at % side * stride + term % kernel;
        y[at] += x[(from * size + row) * size + column] * w[to * terms + term];
      }
    }
    return trial;
  }

  static void check(const Runner& runner, std::vector<KernelCheck>& checks) {
    const auto add = [&](const char* name, const KernelTrial& trial) {
      checks.push_back({std::string(has_floats ? "f32 " : "int8 ") + name, trial.mismatch(runner)});
    };
    add("product", product(53));
    add("product of one row", product(1));
    add("1x1 convolution", convolution(1, 1, false));
    add("3x3 convolution", convolution(3, 1, false));
    add("strided convolution", convolution(3, 2, false));
    add("3x3 depthwise", convolution(3, 1, true));
    add("5x5 depthwise", convolution(5, 2, true));
  }
};

KernelTrial softmax_trial() {
  KernelTrial trial{"Softmax", random_tensor(weft::DataType::f32, {1001}, 8)};
  trial.expected = weft::Tensor(weft::TensorView(trial.x));
  const std::span y = trial.expected.values<float>();
  for (float& value : y) value = std::exp(value);
  const auto sum = static_cast<float>(std::accumulate(y.begin(), y.end(), 0.0));
  for (float& value : y) value /= sum;
  return trial;
}

}  // namespace

std::vector<KernelCheck> check_kernels(const Runner& runner) {
  std::vector<KernelCheck> checks;
  KernelTrials<float, float, float>::check(runner, checks);
  KernelTrials<std::uint8_t, std::int8_t, std::int32_t>::check(runner, checks);
  checks.push_back({"f32 softmax", softmax_trial().mismatch(runner)});
  return checks;
}

}  // namespace tools
