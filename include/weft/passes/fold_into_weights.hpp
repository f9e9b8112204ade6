// Folds a scale and a shift per channel (batch normalization, or a Mul, Div, Add or Sub by a
// constant) into the weights and the bias of the convolution before it.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "weft/passes/rewriter.hpp"

namespace weft::detail {

/// y = scale x + shift.
struct ChannelAffine {
  std::vector<double> scale;
  std::vector<double> shift;
};

/// Expands a float32 constant to one value for each channel of an image of that rank. The result is
/// empty unless the constant is one number, or varies along the channels alone.
inline std::vector<double> per_channel(const Tensor* tensor, Index rank, Index channels) {
  if (tensor == nullptr || tensor->type() != DataType::f32) return {};
  const Shape& shape = tensor->shape();
  const std::span<const float> values = tensor->values<float>();
  const Index axis = shape.rank() - rank + 1;
  if (shape.rank() > rank) return {};
  if (values.size() == 1) return std::vector<double>(to_size(channels), values[0]);
  if (axis < 0 || shape[axis] != channels || std::ssize(values) != channels) return {};
  return {values.begin(), values.end()};
}

/// What `node` does to its input `data`, if that is a scale and a shift per channel.
inline std::optional<ChannelAffine> channel_affine(const Rewriter& graph, const Node& node,
                                                   std::size_t data, Index rank, Index channels) {
  ChannelAffine affine{std::vector<double>(to_size(channels), 1),
                       std::vector<double>(to_size(channels), 0)};
  if (node.op == "BatchNormalization") {
    if (data != 0 || node.outputs.size() != 1 || node.attributes.flag("training_mode")) return {};
    const auto input = [&](std::size_t position) {
      return per_channel(graph.constant(node, position), 2, channels);
    };
    const std::array<std::vector<double>, 4> terms = {input(1), input(2), input(3), input(4)};
    if (std::ranges::any_of(terms, [](const auto& term) { return term.empty(); })) return {};
    const auto& [gain, offset, mean, variance] = terms;
    const double epsilon = node.attributes.get<float>("epsilon", 1e-5F);
    for (std::size_t c = 0; c < gain.size(); ++c) {
      affine.scale[c] = gain[c] / std::sqrt(variance[c] + epsilon);
      affine.shift[c] = offset[c] - mean[c] * affine.scale[c];
    }
  } else {
    const bool scales = node.op == "Mul" || (node.op == "Div" && data == 0);
    if (!scales && node.op != "Add" && (node.op != "Sub" || data != 0)) return {};
    std::vector<double> values = per_channel(graph.constant(node, 1 - data), rank, channels);
    if (values.empty()) return {};
    for (double& value : values)
      value = node.op == "Div" ? 1 / value : node.op == "Sub" ? -value : value;
    (scales ? affine.scale : affine.shift) = std::move(values);
  }
  // A weight that overflowed to infinity would turn the zeros of the padding into NaN. This bound
  // leaves the weights themselves a factor of 1e8 below the largest float.
  constexpr double largest_scale = 1e30;
  const auto is_safe = [](double scale) { return std::abs(scale) < largest_scale; };
  return std::ranges::all_of(affine.scale, is_safe) ? std::optional(affine) : std::nullopt;
}

/// Folds `node` into the convolution that makes its input `data`, if it can.
inline bool fold_into_conv(Rewriter& graph, Node& node, std::size_t data) {
  Node* conv = graph.producer(node.inputs[data]);
  if (conv == nullptr || (conv->op != "Conv" && conv->op != "ConvTranspose")) return false;
  const Tensor* weights = graph.constant(*conv, 1);
  if (graph.only_reader(node.inputs[data]) == nullptr || weights == nullptr ||
      weights->type() != DataType::f32 || weights->shape().rank() < 3 || weights->bytes().empty()) {
    return false;
  }
  const Shape shape = weights->shape();
  const bool is_transposed = conv->op == "ConvTranspose";
  const auto groups = conv->attributes.get<Index>("group", 1);
  if (groups < 1 || shape[0] % groups != 0) return false;
  if (!graph.has_room_for(std::ssize(weights->bytes()))) return false;
  const Index channels = is_transposed ? shape[1] * groups : shape[0];
  const std::optional<ChannelAffine> affine =
      channel_affine(graph, node, data, shape.rank(), channels);
  if (!affine) return false;

  Tensor bias(DataType::f32, {channels});
  if (!input_name(*conv, 2).empty()) {
    const Tensor* given = graph.constant(*conv, 2);
    if (given == nullptr || given->type() != bias.type() || given->shape() != bias.shape())
      return false;
    bias = Tensor(given->view());
  }
  for (std::size_t c = 0; float& value : bias.values<float>()) {
    value = static_cast<float>(value * affine->scale[c] + affine->shift[c]);
    ++c;
  }

  Node fused = *conv;
  fused.outputs = node.outputs;
  fused.inputs.resize(3);
  fused.inputs[2] = graph.add_constant(node.outputs[0] + "/bias", bias);
  if (std::ranges::any_of(affine->scale, [](double s) { return s != 1; })) {
    Tensor scaled(weights->view());
    float* value = scaled.values<float>().data();
    const Index taps = shape.slice(2, shape.rank()).elements();
    for (Index a = 0; a < shape[0]; ++a) {
      for (Index b = 0; b < shape[1]; ++b) {
        const double scale =
            affine->scale[to_size(is_transposed ? a / (shape[0] / groups) * shape[1] + b : a)];
        for (Index tap = 0; tap < taps; ++tap, ++value) *value = static_cast<float>(*value * scale);
      }
    }
    fused.inputs[1] = graph.add_constant(node.outputs[0] + "/weights", scaled);
  }
  graph.replace(node, std::move(fused));
  graph.remove(*conv);
  return true;
}

inline void fold_into_weights(Rewriter& rewriter, Node& node) {
  if (node.inputs.size() >= 2 && !fold_into_conv(rewriter, node, 0))
    fold_into_conv(rewriter, node, 1);
}

}  // namespace weft::detail
