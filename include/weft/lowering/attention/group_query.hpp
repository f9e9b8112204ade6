// The operator GroupQueryAttention of ONNX Runtime, which its model builder writes for decoders.
//
// The sequences of a batch may differ in length. Each has its own count of cached keys, after which
// its new ones go, so the present is the past and the new keys merged row by row.
#pragma once

#include <algorithm>

#include "weft/lowering/attention/rotary.hpp"
#include "weft/lowering/attention/standard.hpp"
#include "weft/lowering/normalization/standardize.hpp"

namespace weft::detail {

class GroupQueryAttention {
 public:
  // The positions of the inputs after the query, the key and the value. Where two belong together,
  // the second follows the first.
  static constexpr Index past_key = 3;
  static constexpr Index last_positions = 5;
  static constexpr Index total_length = 6;
  static constexpr Index cosines = 7;
  static constexpr Index position_ids = 9;
  static constexpr Index attention_bias = 10;
  static constexpr Index head_sink = 11;
  static constexpr Index key_scale = 12;
  static constexpr Index norm_weights = 14;
  static constexpr Index query_lengths = 16;

  explicit GroupQueryAttention(Setup& setup)
      : heads_(setup.attributes().get<Index>("num_heads")),
        groups_(setup.attributes().get<Index>("kv_num_heads")),
        rotates_(setup.attributes().flag("do_rotary")),
        is_interleaved_(setup.attributes().flag("rotary_interleaved")),
        is_smooth_(setup.attributes().get<Index>("smooth_softmax", 0) == 1),
        scores_(setup.wants_output(3) ? setup.attributes().get<Index>("qk_output", 0) : 0) {
    const Attributes& attributes = setup.attributes();
    require(heads_ > 0 && groups_ > 0 && heads_ <= Shape::max_extent && heads_ % groups_ == 0,
            "num_heads is ", heads_, ", which is no positive multiple of kv_num_heads, ", groups_);
    require(setup.has_input(last_positions) && setup.has_input(total_length),
            "seqlens_k and total_sequence_length cannot be left out");
    for (const Index first : {Index{1}, past_key, cosines, norm_weights}) {
      require(setup.has_input(first) == setup.has_input(first + 1), "inputs ", first, " and ",
              first + 1, " must be given together");
    }
    require(!rotates_ || setup.has_input(cosines), "do_rotary needs cos_cache and sin_cache");
    refuse_special_caches(setup);
    // Its window counts the query's own position too.
    const Index window = window_reach(attributes, "local_window_size");
    settings_.keys_before = window > 0 ? window - 1 : AttentionProblem::unlimited;
    if (attributes.flag("causal", true)) settings_.keys_after = 0;
    if (attributes.get<float>("scale", 0) != 0) settings_.scale = stated_scale(attributes);
    settings_.softcap = attributes.get<float>("softcap", 0);
    const auto epsilon = attributes.get<float>("qk_norm_epsilon", 1e-6F);
    epsilons_ = {attributes.get<float>("q_norm_epsilon", epsilon),
                 attributes.get<float>("k_norm_epsilon", epsilon)};
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    AttentionProblem problem = projections(planner, in);
    const Index batch = problem.queries.shape()[0];
    const Index count = problem.queries.shape()[2];
    const Index total = single_element(in[total_length], "total_sequence_length").ints()[0];
    require(total >= count, "total_sequence_length is ", total, ", but there are ", count,
            " queries");
    const Term lengths = per_sequence(planner, in[last_positions], batch, "seqlens_k") + 1;
    // In the first step nothing is cached, and a shorter sequence has padding after its end.
    const Term added = in[query_lengths]
                           ? per_sequence(planner, in[query_lengths], batch, "query_seqlens")
                       : total == count ? lengths
                                        : lengths.number(static_cast<double>(count));
    problem.lengths = lengths.operand();
    problem.offsets = (lengths - added).operand();
    rotate(planner, in, positions(planner, in, problem.offsets, count, total == count), problem);
    problem.keys = merged(planner, in[past_key], problem.keys, problem, total);
    problem.values = merged(planner, in[past_key + 1], problem.values, problem, total);
    std::vector<Operand> outputs{{}, problem.keys, problem.values};
    problem.keys = problem.keys.sliced(2, 0, total);
    problem.values = problem.values.sliced(2, 0, total);
    problem.bias = in[attention_bias];
    outputs[0] = join_heads(planner, attend(planner, problem));
    if (scores_ == 0) return outputs;
    outputs.push_back(attention_scores(planner, problem,
                                       scores_ == 1 ? ScoreStage::masked : ScoreStage::normalized));
    return outputs;
  }

  /// The problem as far as the new tokens alone decide it, before their rotation.
  [[nodiscard]] AttentionProblem projections(Planner& planner, const Operands& in) const {
    AttentionProblem problem = settings_;
    const Operand all = split_heads(in[0], in[1] ? heads_ : heads_ + 2 * groups_, "the query");
    problem.queries = all.sliced(1, 0, heads_);
    problem.keys = in[1] ? split_heads(in[1], groups_, "the key") : all.sliced(1, heads_, groups_);
    problem.values =
        in[1] ? split_heads(in[2], groups_, "the value") : all.sliced(1, heads_ + groups_, groups_);
    problem.check();
    require(problem.keys.shape()[2] == all.shape()[2], "there are ", all.shape()[2],
            " queries, but ", problem.keys.shape()[2], " new keys");
    for (std::size_t i = 0; in[norm_weights] && i < 2; ++i) {
      Operand& x = i == 0 ? problem.queries : problem.keys;
      const Operand& weights = in[norm_weights + static_cast<Index>(i)];
      require(weights.shape() == Shape{x.shape()[3]}, "the norm's weights ", weights.shape(),
              " do not fit heads of ", x.shape()[3]);
      x = standardize({planner, x}, {AxisSet::only(3), epsilons_[i], false}, {planner, weights}, {})
              .operand();
    }
    if (in[head_sink]) {
      require(in[head_sink].shape() == Shape{heads_}, "head_sink must be [", heads_,
              "], but it is ", in[head_sink]);
      problem.sinks = in[head_sink];
    } else if (is_smooth_) {
      problem.sinks = zero_filled(planner, DataType::f32, {heads_});
    }
    return problem;
  }

  /// Rotates the queries and the new keys, if the node says so.
  void rotate(Planner& planner, const Operands& in, const Operand& at,
              AttentionProblem& problem) const {
    if (!rotates_) return;
    require(in[cosines].rank() == 2, "cos_cache must be a matrix, but it is ", in[cosines]);
    const Rotation how{in[cosines], in[cosines + 1], at, in[cosines].shape()[1], is_interleaved_};
    problem.queries = rotated(planner, problem.queries, how);
    problem.keys = rotated(planner, problem.keys, how);
  }

 private:
  static void refuse_special_caches(const Setup& setup) {
    if (setup.attributes().flag("sliding_window_cache")) {
      fail_unsupported("attribute \"sliding_window_cache\" is supported only as 0");
    }
    for (const char* name : {"k_quant_type", "v_quant_type"}) {
      if (setup.attributes().get<std::string>(name, "NONE") == "NONE") continue;
      fail_unsupported("attribute ", quote(name), " is supported only as NONE");
    }
    if (setup.has_input(key_scale) || setup.has_input(key_scale + 1)) {
      fail_unsupported(R"(inputs "k_scale" and "v_scale" are not supported)");
    }
  }

  [[nodiscard]] Operand positions(Planner& planner, const Operands& in, const Operand& offsets,
                                  Index count, bool is_first) const {
    if (!rotates_) return {};
    const Operand& given = in[position_ids];
    if (!given) return positions_from({planner, offsets}, count);
    if (!is_first || in[query_lengths] || given.elements() == 0) return given;
    // In the first step, the operator reads only the first of them.
    return positions_from({planner, given.restrided({1}, {1})}, count);
  }

  /// For each sequence, its cached rows, then the new ones, and then zeros. The result is as long
  /// as the past, or `total` if that is more. An item is one row.
  static Operand merged(Planner& planner, const Operand& given_past, const Operand& given_now,
                        const AttentionProblem& problem, Index total) {
    const Shape added = given_now.shape();
    const Index cached = given_past && given_past.rank() == 4 ? given_past.shape()[2] : 0;
    if (given_past && given_past.shape() != spliced(added, 2, 3, {cached})) {
      fail_invalid("the past ", given_past, " does not fit the new ", given_now);
    }
    const Index rows = std::max(cached, total);
    const Operand past = dense(planner, given_past);
    const Operand now = with_unit_stride(planner, given_now, 3);
    Operand present = planner.allocate(DataType::f32, spliced(added, 2, 3, {rows}));
    const auto old_rows = planner.read<float>(past);
    const auto new_rows = planner.read<float>(now);
    const auto offsets = planner.read<Index>(problem.offsets);
    const auto lengths = planner.read<Index>(problem.lengths);
    const auto to = planner.write<float>(present);
    const Index depth = added[3];
    const Work work{.items = added[0] * added[1] * rows, .scalars = 30, .bytes = 8 * depth};
    planner.add_step("concat", work, [=, strides = now.strides()](const Tile& tile) {
      for (Index item = tile.begin; item < tile.end; ++item) {
        const Index head = item / rows;
        const Index row = item % rows;
        const Index batch = head / added[1];
        const Index offset = tile[offsets][batch];
        const Index length = tile[lengths][batch];
        if (offset < 0 || offset > cached || length < offset ||
            length > std::min(total, offset + added[2])) {
          return tile.fail("seqlens_k does not fit the past and total_sequence_length");
        }
        float* const out = tile[to] + item * depth;
        if (row < offset) {
          std::copy_n(tile[old_rows] + (head * cached + row) * depth, depth, out);
        } else if (row - offset < added[2]) {
          const Index at =
              batch * strides[0] + head % added[1] * strides[1] + (row - offset) * strides[2];
          std::copy_n(tile[new_rows] + at, depth, out);
        } else {
          std::fill_n(out, depth, 0.0F);
        }
      }
    });
    return present;
  }

  Index heads_;
  Index groups_;
  bool rotates_;
  bool is_interleaved_;
  bool is_smooth_;
  Index scores_;  ///< As `qk_output`: 0 for none, 1 before the softmax, and 2 after it.
  AttentionProblem settings_{};
  std::array<float, 2> epsilons_{};  ///< For the norms of the queries and of the keys.
};

}  // namespace weft::detail
