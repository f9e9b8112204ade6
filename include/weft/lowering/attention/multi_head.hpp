// The operator MultiHeadAttention of ONNX Runtime.
#pragma once

#include "weft/lowering/attention/standard.hpp"

namespace weft::detail {

class MultiHeadAttention {
 public:
  explicit MultiHeadAttention(Setup& setup)
      : heads_(setup.attributes().get<Index>("num_heads")),
        scale_(setup.attributes().get<float>("scale", 0)),
        filter_(setup.attributes().get<float>("mask_filter_value", -10000)),
        is_causal_(setup.attributes().flag("unidirectional")),
        wants_scores_(setup.wants_output(3)) {
    require(setup.has_input(past_key) == setup.has_input(past_key + 1),
            "past_key and past_value must be given together");
    if (setup.has_input(past_key + 2) || setup.has_input(past_key + 3)) {
      fail_unsupported(
          R"(inputs "past_sequence_length" and "cache_indirection" are not supported)");
    }
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    AttentionProblem problem = unpacked(in);
    problem.check();
    if (in[bias]) add_projection_bias(planner, in, problem);
    problem.keys = after_past(planner, in[past_key], problem.keys);
    problem.values = after_past(planner, in[past_key + 1], problem.values);
    if (in[past_key]) problem.offset = in[past_key].shape()[2];
    if (is_causal_ && problem.queries.shape()[2] > 1) problem.keys_after = 0;
    if (scale_ != 0) problem.scale = scale_;
    problem.bias = in[attention_bias];
    if (in[padding_mask]) {
      const Term filter = filter_of(planner, in[padding_mask], problem.scores_shape());
      problem.bias = (problem.bias ? filter + Term(planner, problem.bias) : filter).operand();
    }
    return {join_heads(planner, attend(planner, problem)), problem.keys, problem.values,
            wants_scores_ ? attention_scores(planner, problem, ScoreStage::masked) : Operand()};
  }

 private:
  // The positions of the inputs after the query, the key and the value.
  static constexpr Index bias = 3;
  static constexpr Index padding_mask = 4;
  static constexpr Index attention_bias = 5;
  static constexpr Index past_key = 6;

  /// The query may hold all three operands, or the key the last two, as [batch, length, heads,
  /// operands, depth]. Keys and values of four axes are already split into heads.
  [[nodiscard]] AttentionProblem unpacked(const Operands& in) const {
    const auto part = [&](const Operand& packed, Index count, Index number) {
      require(packed.rank() == 5 && packed.shape()[2] == heads_ && packed.shape()[3] == count,
              "without further inputs, ", packed, " must be [batch, length, ", heads_, ", ", count,
              ", depth]");
      return packed.selected(3, number).transposed({0, 2, 1, 3});
    };
    if (!in[1]) return {part(in[0], 3, 0), part(in[0], 3, 1), part(in[0], 3, 2)};
    const Operand queries = split_heads(in[0], heads_, "the query");
    if (!in[2]) return {queries, part(in[1], 2, 0), part(in[1], 2, 1)};
    if (in[1].rank() == 4) return {queries, in[1], in[2]};
    return {queries, split_heads(in[1], heads_, "the key"),
            split_heads(in[2], heads_, "the value")};
  }

  /// Keys and values that come split into heads are those of an earlier step, and have their bias.
  static void add_projection_bias(Planner& planner, const Operands& in, AttentionProblem& problem) {
    Index first = 0;
    const Index total =
        problem.queries.shape()[1] * (2 * problem.keys.shape()[3] + problem.values.shape()[3]);
    require(in[bias].shape() == Shape{total} && problem.group_size() == 1, "the bias must be [",
            total, "], but it is ", in[bias]);
    for (Operand* x : {&problem.queries, &problem.keys, &problem.values}) {
      const Shape shape{x->shape()[1], 1, x->shape()[3]};
      const Term part(planner,
                      reshape(planner, in[bias].sliced(0, first, shape.elements()), shape));
      *x = (Term(planner, *x) + part).operand();
      first += shape.elements();
      if (in[1] && in[1].rank() == 4) return;
    }
  }

  /// What the mask adds to the scores. It is a length for each sequence, which the starts may
  /// follow, or else a flag for each key, or for each query and key.
  [[nodiscard]] Term filter_of(Planner& planner, const Operand& mask, const Shape& scores) const {
    const Index batch = scores[0];
    require(!is_floating(mask.type()), "key_padding_mask must be integers, but it is ", mask);
    const Term zero(planner, Operand(Tensor::scalar(0.0F)));
    if (mask.rank() != 1) {
      require(mask.shape() == Shape{batch, scores[3]} ||
                  mask.shape() == Shape{batch, scores[2], scores[3]},
              "key_padding_mask ", mask.shape(), " does not fit the scores ", scores);
      const Term flags(planner, (mask.rank() == 2 ? mask.unsqueezed(1) : mask).unsqueezed(1));
      return where(less(flags.number(0), flags), zero, zero.number(filter_));
    }
    const Index count = mask.elements();
    require(count == batch || count == 2 * batch || count == 3 * batch + 2, "key_padding_mask ",
            mask.shape(), " does not fit a batch of ", batch);
    const auto bound = [&](Index first) {
      return per_sequence(planner, mask.sliced(0, first, batch), batch, "key_padding_mask")
          .reshaped({batch, 1, 1, 1});
    };
    const Term key(planner, progression<Index, Index>(planner, {scores[3]}, 0, 1));
    const Term filter = where(less(key, bound(0)), zero, zero.number(filter_));
    return count == 2 * batch ? where(less(key, bound(batch)), zero.number(filter_), filter)
                              : filter;
  }

  Index heads_;
  float scale_;  ///< 0 for the default.
  float filter_;
  bool is_causal_;
  bool wants_scores_;
};

}  // namespace weft::detail
