// Layer, RMS, instance, group and batch normalization. Each is
// (x - mean) / sqrt(variance + epsilon) * scale + bias, over axes of its own.
//
// `standardize` takes one step, with the kernel of kernels/normalize.hpp, where the lines are
// float32 and fit into a tile, and the scale and the bias vary only within a line or only between
// lines. All other cases are spelled out by `Moments`, as reductions and element-wise formulas.
#pragma once

#include "weft/lowering/elementwise/rules.hpp"
#include "weft/lowering/normalization/softmax.hpp"

namespace weft::detail {

struct Standardization {
  AxisSet axes;
  float epsilon;
  bool centered = true;  ///< If not, the mean counts as 0.
};

struct Moments {
  Moments(const Term& x, const Standardization& how)
      : mean(how.centered ? reduce(Reduction::mean, x, how.axes) : Term()),
        deviation(how.centered ? x - mean : x),
        variance(reduce(Reduction::sum_square, deviation, how.axes) /
                 static_cast<double>(how.axes.line(x.shape()).elements())),
        inverse_spread(reciprocal(real::sqrt(variance + how.epsilon))) {}

  /// `scale` and `bias` may be absent.
  [[nodiscard]] Term standardized(const Term& scale, const Term& bias) const {
    Term y = deviation * inverse_spread;
    if (scale) {
      // Where the two factors together are smaller than the tensor, multiplying them first saves
      // work.
      const Index factors = broadcast_shape(inverse_spread.shape(), scale.shape()).elements();
      y = factors < y.shape().elements() ? deviation * (inverse_spread * scale) : y * scale;
    }
    return bias ? y + bias : y;
  }

  Term mean;
  Term deviation;
  Term variance;
  Term inverse_spread;
};

/// `scale` and `bias` vary only within a line or, with `per_line`, only between the lines.
inline Operand standardize_in_one_step(const Term& x, const Standardization& how, const Term& scale,
                                       const Term& bias, bool per_line) {
  Planner& planner = x.planner();
  const Lines lines(planner, x.operand(), how.axes, Lines::Place::innermost);
  const Shape factors = per_line ? how.axes.collapsed(x.shape()) : how.axes.line(x.shape());
  const auto as_line = [&](const Term& given, double fallback) {
    const Operand values = (given ? given : x.number(fallback)).operand();
    return dense(planner, values.broadcast_to(factors), lines.order);
  };
  const Operand scale_line = as_line(scale, 1);
  const Operand bias_line = as_line(bias, 0);
  Operand y = planner.allocate(DataType::f32, x.shape(), lines.order);
  const auto kernel = WEFT_FOR_ISA(best_isa(), normalizing::kernels).standardize;
  const auto from = planner.read<float>(lines.data);
  const auto scales = planner.read<float>(scale_line);
  const auto biases = planner.read<float>(bias_line);
  const auto to = planner.write<float>(y);
  const Index length = lines.length;
  const Work work{.items = lines.outer, .flops = length * 6, .scalars = 12, .bytes = length * 8};
  planner.add_step("standardize", work, [=](const Tile& tile) {
    const Index at = tile.begin * length;
    const Index skipped = per_line ? tile.begin : 0;
    kernel({tile[from] + at, tile[to] + at, tile.end - tile.begin, length, tile[scales] + skipped,
            tile[biases] + skipped, how.epsilon, how.centered, per_line});
  });
  return y;
}

/// `scale` and `bias` broadcast with `x`, and may be absent.
inline Term standardize(const Term& x, const Standardization& how, const Term& scale,
                        const Term& bias) {
  require_floats(x.type());
  const Shape line = how.axes.line(x.shape());
  Shape factors;
  for (const Term* factor : {&scale, &bias}) {
    if (!*factor) continue;
    require_same(x.type(), factor->type());
    factors = broadcast_shape(factors, factor->shape());
  }
  if (x.type() == DataType::f32 && x.shape().elements() > 0 &&
      line.elements() <= longest_kernel_line() &&
      broadcast_shape(x.shape(), factors) == x.shape()) {
    const Shape collapsed = how.axes.collapsed(x.shape());
    const bool per_place = broadcast_shape(line, factors) == line;
    const bool per_line =
        broadcast_shape(collapsed, factors) == collapsed && how.axes.beside(x.operand()) == 1;
    if (per_place || per_line) {
      return {x.planner(), standardize_in_one_step(x, how, scale, bias, !per_place)};
    }
  }
  return Moments(x, how).standardized(scale, bias);
}

inline float epsilon_of(const Attributes& attributes) {
  return attributes.get<float>("epsilon", 1e-5F);
}

/// LayerNormalization, and without centering RMSNormalization and SimplifiedLayerNormalization.
inline Lowering layer_normalization_op(const Setup& setup, bool centered) {
  const auto given_axis = setup.attributes().get<Index>("axis", -1);
  const float epsilon = epsilon_of(setup.attributes());
  const bool wants_moments = setup.wants_output(1) || setup.wants_output(2);
  const DataType stash = wants_moments
                             ? from_onnx_type_number(setup.attributes().get<Index>("stash_type", 1))
                             : DataType::f32;
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Term x(planner, in[0]);
    require_floats(x.type());
    for (const Index position : {1, 2}) {
      if (!in[position]) continue;
      require_floats(in[position].type());
      require(broadcast_shape(x.shape(), in[position].shape()) == x.shape(),
              position == 1 ? "the scale " : "the bias ", in[position].shape(),
              " does not broadcast to the input ", x.shape());
    }
    const Term scale = cast(Term(planner, in[1]), x.type());
    const Term bias(planner, in[2]);
    const Standardization how{AxisSet::range(resolve_axis(given_axis, x.rank()), x.rank()), epsilon,
                              centered};
    if (!wants_moments) return cast(standardize(x, how, scale, bias), in[1].type()).operand();
    const Moments moments(x, how);
    std::vector outputs{cast(moments.standardized(scale, bias), in[1].type()).operand()};
    if (centered) outputs.push_back(cast(planner, moments.mean.operand(), stash));
    outputs.push_back(cast(planner, moments.inverse_spread.operand(), stash));
    return outputs;
  };
}

/// SkipLayerNormalization, and without centering its simplified form, which has no beta. Both add a
/// residual and a bias to their input first, and can give that sum as their fourth output.
inline Lowering skip_normalization_op(const Setup& setup, bool centered) {
  const float epsilon = setup.attributes().get<float>("epsilon", 1e-12F);
  const bool wants_moments = setup.wants_output(1) || setup.wants_output(2);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& shape = in[0].shape();
    require(shape.rank() >= 2 && broadcast_shape(shape, in[1].shape()) == shape, "the skip ",
            in[1].shape(), " does not fit the input ", shape);
    for (Index position = 2; position < in.size(); ++position) {
      if (!in[position] || in[position].shape() == Shape{shape.back()}) continue;
      fail_invalid("input ", position, " must be [", shape.back(), "], but it is ", in[position]);
    }
    const Term bias(planner, in[centered ? 4 : 3]);
    const Term joined = Term(planner, in[0]) + Term(planner, in[1]);
    const Term x(planner, (bias ? joined + bias : joined).operand());
    const Term gamma(planner, in[2]);
    const Term beta(planner, centered ? in[3] : Operand());
    const Standardization how{AxisSet::only(shape.rank() - 1), epsilon, centered};
    if (!wants_moments) return {standardize(x, how, gamma, beta).operand(), {}, {}, x.operand()};
    const Moments moments(x, how);
    const Operand inverse = moments.inverse_spread.operand();
    const Operand mean = (centered ? moments.mean : x.number(0)).operand();
    return {moments.standardized(gamma, beta).operand(), mean.broadcast_to(inverse.shape()),
            inverse, x.operand()};
  };
}

/// Unlike the others, it adds its epsilon after the square root.
inline Lowering mean_variance_normalization_op(const Setup& setup) {
  const auto axes = setup.attributes().get<Ints>("axes", {0, 2, 3});
  const auto epsilon = setup.attributes().get<float>("epsilon", 1e-9F);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_floats(in[0].type());
    const Index rank = in[0].rank();
    const Moments moments({planner, in[0]},
                          {axes.empty() ? AxisSet::range(0, rank) : AxisSet::of(axes, rank), 0});
    return (moments.deviation / (real::sqrt(moments.variance) + epsilon)).operand();
  };
}

/// What a spelled-out normalization becomes: any axes, and an optional scale and bias.
inline Lowering standardize_op(const Setup& setup) {
  const auto& axes = setup.attributes().get<Ints>("axes");
  const float epsilon = epsilon_of(setup.attributes());
  const bool centered = setup.attributes().flag("centered");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Standardization how{AxisSet::of(axes, in[0].rank()), epsilon, centered};
    return standardize({planner, in[0]}, how, {planner, in[1]}, {planner, in[2]}).operand();
  };
}

/// `values`, which must be of the shape `expected`, viewed so that it broadcasts along axis 1 of
/// `x` and with its type.
inline Term per_channel(const Term& x, const Term& values, const Shape& expected,
                        const char* what) {
  require_floats(values.type());
  require(values.shape() == expected, what, " must be ", expected, " for the input ", x.shape(),
          ", but it is ", values.shape());
  Shape shape = expected;
  while (shape.rank() < x.rank() - 1) shape.push_back(1);
  return cast(values.reshaped(shape), x.type());
}

/// GroupNormalization, and with a group for each channel InstanceNormalization.
inline Lowering group_normalization_op(const Setup& setup, bool grouped) {
  const Index given_groups = grouped ? setup.attributes().get<Index>("num_groups") : 0;
  const float epsilon = epsilon_of(setup.attributes());
  // Before opset 21, the scale and the bias have one value for each group.
  const bool scales_groups = grouped && setup.opset() < 21;
  require(!grouped || given_groups > 0, "num_groups must be positive, not ", given_groups);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Term x(planner, in[0]);
    require(x.rank() >= 2, "the input needs a batch and a channel axis, but it is ", in[0]);
    const Index channels = x.shape()[1];
    const Index groups = grouped ? given_groups : std::max<Index>(channels, 1);
    require(channels % groups == 0, channels, " channels do not divide into ", groups, " groups");
    // The input is viewed as [batch, groups, channels of a group, ...], so a group is a line.
    Shape split = x.shape();
    split[1] = channels / groups;
    split.insert(1, groups);
    Shape factors = Shape::filled(x.rank(), 1);
    factors[0] = groups;
    factors[1] = scales_groups ? 1 : split[2];
    const Shape expected{factors.elements()};
    const Term scale = per_channel(x, {planner, in[1]}, expected, "the scale").reshaped(factors);
    const Term bias = per_channel(x, {planner, in[2]}, expected, "the bias").reshaped(factors);
    const Standardization how{AxisSet::range(2, split.rank()), epsilon};
    return standardize(x.reshaped(split), how, scale, bias).reshaped(x.shape()).operand();
  };
}

/// Input `position` of a BatchNormalization, ready to broadcast.
inline Term batch_parameter(const Use& use, std::size_t position) {
  constexpr std::array<const char*, 4> names = {"the scale", "the bias", "the mean",
                                                "the variance"};
  const Term& x = use[0];
  require_floats(x.type());
  require(x.rank() >= 1, "the input must not be a scalar");
  const Index last = use.node.attributes.flag("spatial", true) ? 2 : x.rank();
  const Shape expected = x.rank() == 1 ? Shape{1} : x.shape().slice(1, last);
  return per_channel(x, use[position], expected, names[position - 1]);
}

/// With the given mean and variance, it is an element-wise operator.
inline Term batch_normalized(const Use& use) {
  const Term spread = real::sqrt(batch_parameter(use, 4) + epsilon_of(use.node.attributes));
  const Term factor = batch_parameter(use, 1) / spread;
  const Term shift = batch_parameter(use, 3) * factor;
  const Term offset = batch_parameter(use, 2) - shift;
  return use[0] * factor + offset;
}

inline Lowering batch_normalization_op(const Setup& setup) {
  const Node& node = setup.node();
  const bool trains = node.attributes.flag("training_mode");
  for (Index output = 1; output < 5; ++output) {
    if (!setup.wants_output(output)) continue;
    if (setup.opset() < 14) fail_unsupported("training before opset 14 is not supported");
    require(trains, "only training_mode gives more than one output");
  }
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Use use{node, terms_of(planner, in)};
    if (!trains) return batch_normalized(use).operand();
    const Term scale = batch_parameter(use, 1);
    AxisSet axes = AxisSet::range(2, use[0].rank());
    axes.insert(0);
    const Moments moments(use[0], {axes, epsilon_of(node.attributes)});
    const double momentum = use.number("momentum", 0.9F);
    const auto running = [&](std::size_t position, const Term& current) {
      const Term kept = batch_parameter(use, position) * momentum;
      const Term updated = cast(kept + current * (1 - momentum), use[position].type());
      return updated.reshaped(use[position].shape()).operand();
    };
    return {moments.standardized(scale, batch_parameter(use, 2)).operand(),
            running(3, moments.mean), running(4, moments.variance)};
  };
}

}  // namespace weft::detail
