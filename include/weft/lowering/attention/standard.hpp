// The operators Attention and TensorScatter of ONNX.
#pragma once

#include <limits>

#include "weft/lowering/attention/step.hpp"
#include "weft/lowering/movement/scatter.hpp"

namespace weft::detail {

/// How far a window reaches on one side. In the attribute, -1 means without limit.
inline Index window_reach(const Attributes& attributes, const char* name) {
  const auto reach = attributes.get<Index>(name, -1);
  require(reach >= -1, name, " is ", reach, ", but must be -1 or more");
  return reach < 0 ? AttentionProblem::unlimited : std::min(reach, AttentionProblem::unlimited);
}

inline std::optional<float> stated_scale(const Attributes& attributes) {
  const auto* scale = attributes.find<float>("scale");
  return scale != nullptr ? std::optional(*scale) : std::nullopt;
}

/// What Attention's mask adds to the scores. It hides the keys that it is too short for.
inline Operand bias_of_mask(Planner& planner, const Operand& mask, DataType type, Index keys) {
  const Term zero(planner, Operand(Tensor(type, {})));
  const Term hidden = zero.number(-std::numeric_limits<double>::infinity());
  const Term given(planner, mask);
  Operand bias =
      (mask.type() == DataType::boolean ? where(given, zero, hidden) : cast(given, type)).operand();
  if (bias.rank() == 0 || bias.shape().back() >= keys) return bias;
  Shape shape = bias.shape();
  shape.back() = keys;
  return framed(planner, bias, hidden.operand(), Shape::filled(bias.rank(), 0), shape);
}

/// The softmax is never computed in less than float32, whatever `softmax_precision` allows.
inline Lowering attention_op(const Setup& setup) {
  const Attributes& attributes = setup.attributes();
  AttentionProblem settings{};
  settings.keys_before = window_reach(attributes, "left_window_size");
  settings.keys_after =
      attributes.flag("is_causal") ? 0 : window_reach(attributes, "right_window_size");
  settings.scale = stated_scale(attributes);
  settings.softcap = attributes.get<float>("softcap", 0);
  const auto heads = attributes.get<Index>("q_num_heads", 0);
  const auto groups = attributes.get<Index>("kv_num_heads", 0);
  const auto stage = attributes.get<Index>("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode is ", stage,
          ", but must be from 0 to 3");
  require(setup.has_input(4) == setup.has_input(5),
          "past_key and past_value must be given together");
  const bool wants_scores = setup.wants_output(3);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const bool is_joined = in[0].rank() == 3;
    require(is_joined || (in[0].rank() == 4 && in[1].rank() == 4 && in[2].rank() == 4),
            "Q, K and V must all have 3 axes or all 4, but Q is ", in[0]);
    AttentionProblem problem = settings;
    problem.queries = is_joined ? split_heads(in[0], heads, "Q") : in[0];
    problem.keys = after_past(planner, in[4], is_joined ? split_heads(in[1], groups, "K") : in[1]);
    problem.values =
        after_past(planner, in[5], is_joined ? split_heads(in[2], groups, "V") : in[2]);
    if (in[3]) problem.bias = bias_of_mask(planner, in[3], in[0].type(), problem.keys.shape()[2]);
    if (in[4]) problem.offset = in[4].shape()[2];
    if (in[6]) {
      const Term lengths = per_sequence(planner, in[6], in[0].shape()[0], "nonpad_kv_seqlen");
      problem.lengths = lengths.operand();
      if (!in[4])
        problem.offsets = (lengths + static_cast<double>(-problem.queries.shape()[2])).operand();
    }
    const Operand y = attend(planner, problem);
    return {is_joined ? join_heads(planner, y) : y, problem.keys, problem.values,
            wants_scores ? attention_scores(planner, problem, static_cast<ScoreStage>(stage))
                         : Operand()};
  };
}

inline Lowering tensor_scatter_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", -2);
  const bool wraps = choice_of(setup, "mode", {"linear", "circular"}) == 1;
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& shape = in[1].shape();
    const Index axis = resolve_axis(given_axis, in[0].rank());
    const Index capacity = in[0].shape()[axis];
    require(axis > 0, "the axis cannot be that of the batch");
    require(shape.rank() == in[0].rank() && shape[axis] <= capacity &&
                spliced(shape, axis, axis + 1, {capacity}) == in[0].shape(),
            "the update ", shape, " does not fit the cache ", in[0].shape());
    if (shape.elements() == 0) return in[0];
    Shape along = Shape::filled(shape.rank(), 1);
    along[axis] = shape[axis];
    Term places(planner, progression<Index, Index>(planner, along, 0, 1));
    const Term size = places.number(static_cast<double>(capacity));
    if (in[2]) {
      const Shape of_batch = spliced(Shape::filled(shape.rank(), 1), 0, 1, {shape[0]});
      places = places + per_sequence(planner, in[2], shape[0], "write_indices").reshaped(of_batch);
    }
    // A negative place would count from the back, so it is made one that `locate` refuses.
    places = wraps ? combine(Binary::modulo, places, size)
                   : where(less(places, places.number(0)), size, places);
    const Operand indices = places.operand().unsqueezed(shape.rank());
    return scattered(planner, ScatterRule::none, in[0], in[1], [&](const Operand& to) {
      return IndexedViews{{},
                          to.restrided(shape, spliced(to.strides(), axis, axis + 1, {0})),
                          locate(planner, indices, to, axis).broadcast_to(shape),
                          span_bytes(to, axis, axis + 1),
                          span_bytes(to)};
    });
  };
}

}  // namespace weft::detail
