// Lowers an AttentionProblem to the kernels of kernels/attention.hpp, which explains the terms.
//
// The rows of one group of heads are ordered query by query, and cut into *blocks* that fit a call
// of a kernel. To keep tiles short, the keys are cut into *parts*:
//
// - The wide form has many blocks to share among the workers. It takes one part in each round, and
//   a block keeps its state in between.
// - The narrow form has few. It takes all parts at once, each with a state of its own, and a second
//   step merges those.
#pragma once

#include <algorithm>
#include <array>

#include "weft/kernels/attention.hpp"
#include "weft/lowering/attention/spelled_out.hpp"

namespace weft::detail {

class AttentionStep {
 public:
  /// With deeper heads, one block of keys would be too long for a tile.
  static constexpr Index deepest_head = 1024;

  /// All operands are float32 with contiguous rows, and none is empty. The bias has its full shape.
  static void add(Planner& planner, const AttentionProblem& problem, const Operand& result) {
    AttentionStep step(problem, result);
    const bool merges = step.is_narrow_ && step.parts_ > 1;
    const Index kept = step.parts_ == 1 ? 0 : merges ? step.parts_ * step.blocks_ : step.blocks_;
    const Operand states = planner.allocate(DataType::f32, {kept, step.call_.state_floats()});
    step.refer(planner, problem, result, states);
    planner.add_step("attention", step.work(), step);
    if (problem.is_cached) {
      limit_last_step(planner,
                      [step](const Frame& frame) { return step.work_in(step.live_parts(frame)); });
    }
    if (!merges) return;
    step.refer(planner, problem, result, states);
    const Work work{.items = step.blocks_,
                    .scalars = 200 + 40 * step.parts_ * step.call_.width,
                    .bytes = step.parts_ * step.call_.state_floats() * Index{sizeof(float)}};
    planner.add_step("merge attention", work, [step](const Tile& tile) { step.merge(tile); });
    if (!problem.is_cached) return;
    limit_last_step(planner, [step](const Frame& frame) {
      return LiveWork{step.live_parts(frame) > 1 ? step.blocks_ : 0};
    });
  }

  void operator()(const Tile& tile) const noexcept {
    Rows rows;
    AttentionCall call = call_;
    call.scratch = tile.scratch<float>(call.scratch_floats() + call.state_floats());
    const Index parts = live_parts(tile);
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index part = is_narrow_ ? item / blocks_ : tile.round;
      if (part >= parts) return;
      find_rows(tile, item % blocks_, rows, call);
      call.state = parts == 1 ? call.scratch + call.scratch_floats()
                              : tile[states_] + item * call.state_floats();
      if (is_narrow_ || part == 0) call.clear_state();
      form_->add_keys(call, part * part_keys_, std::min((part + 1) * part_keys_, keys_count_));
      if (parts == 1 || (!is_narrow_ && part + 1 == parts))
        form_->finish(call, 1, call.state_floats());
    }
  }

 private:
  using Rows = std::array<AttentionRow, AttentionCall::most_rows>;
  using Strides = std::array<Index, 3>;  ///< Of the batch, the heads and the positions.

  static Strides strides_of(const Operand& x) {
    return x ? Strides{x.strides()[0], x.strides()[1], x.strides()[2]} : Strides{};
  }

  AttentionStep(const AttentionProblem& problem, const Operand& result)
      : groups_(problem.keys.shape()[1]),
        group_size_(problem.group_size()),
        group_rows_(group_size_ * problem.queries.shape()[2]),
        keys_count_(problem.keys.shape()[2]),
        cached_queries_(problem.is_cached ? problem.queries.shape()[2] : 0),
        offset_(problem.offset),
        keys_before_(problem.keys_before),
        keys_after_(problem.keys_after),
        query_strides_(strides_of(problem.queries)),
        key_strides_(strides_of(problem.keys)),
        value_strides_(strides_of(problem.values)),
        bias_strides_(strides_of(problem.bias)),
        out_strides_(strides_of(result)),
        call_{.depth = problem.queries.shape()[3],
              .value_depth = result.shape()[3],
              .key_stride = key_strides_[2],
              .value_stride = keys_count_ > 1 ? value_strides_[2] : 1,
              .scale = problem.scale_or_default(),
              .softcap = problem.softcap,
              .empty_factor = problem.zeroes_empty_rows ? 0 : std::nanf("")} {
    const Index lanes = vector_lanes();
    is_narrow_ = group_rows_ < std::max<Index>(lanes, 5) && call_.depth % lanes == 0 &&
                 call_.value_depth % lanes == 0;
    form_ = is_narrow_ ? &attention_kernels().narrow : &attention_kernels().wide;
    call_.width = even_piece(group_rows_, form_->most_rows, is_narrow_ ? 1 : lanes);
    if (!is_narrow_ && group_rows_ > form_->most_rows) call_.width = form_->most_rows;
    group_blocks_ = ceil_div(group_rows_, call_.width);
    blocks_ = result.shape()[0] * groups_ * group_blocks_;
    // The size of a part does not depend on the number of keys, and so neither does the rounding.
    // A round ends in a wait for all workers, so the wide form takes twice an item's keys.
    const Index fitting = count_in_item(work_per_key()) * (is_narrow_ ? 1 : 2);
    const Index unit = is_narrow_ ? lanes : f32_kernel().mr();
    call_.block_keys = std::clamp(fitting / unit * unit, unit, AttentionCall::most_block_keys);
    part_keys_ =
        std::max<Index>((fitting + call_.block_keys / 2) / call_.block_keys, 1) * call_.block_keys;
    parts_ = ceil_div(keys_count_, part_keys_);
  }

  [[nodiscard]] Work work_per_key() const noexcept {
    constexpr Index flops_per_score = 40;
    const Index depths = call_.depth + call_.value_depth;
    return {.flops = call_.width * ((is_narrow_ ? 4 : 2) * depths + flops_per_score),
            .bytes = is_narrow_ ? depths * Index{sizeof(float)} : 0};
  }

  /// The parts that have keys in this request.
  [[nodiscard]] Index live_parts(const Frame& frame) const noexcept {
    if (cached_queries_ == 0) return parts_;
    return std::min(
        ceil_div(std::clamp<Index>(*frame[offsets_], 0, keys_count_) + cached_queries_, part_keys_),
        parts_);
  }

  [[nodiscard]] LiveWork work_in(Index parts) const noexcept {
    return {blocks_ * (is_narrow_ ? parts : 1), is_narrow_ ? 1 : parts};
  }

  [[nodiscard]] Work work() const noexcept {
    const Work key = work_per_key();
    const Index keys = std::min(part_keys_, keys_count_);
    return {.items = work_in(parts_).items,
            .rounds = work_in(parts_).rounds,
            .flops = keys * key.flops,
            .scalars = 300 + call_.width * (20 + (call_.depth + call_.value_depth) / 4),
            .bytes = keys * key.bytes + call_.state_floats() * Index{sizeof(float)}};
  }

  void refer(Planner& planner, const AttentionProblem& problem, const Operand& result,
             const Operand& states) {
    queries_ = planner.read<float>(problem.queries);
    keys_ = planner.read<float>(problem.keys);
    values_ = planner.read<float>(problem.values);
    bias_ = planner.read<float>(problem.bias);
    sinks_ = planner.read<float>(problem.sinks);
    lengths_ = planner.read<Index>(problem.lengths);
    offsets_ = planner.read<Index>(problem.offsets);
    states_ = planner.write<float>(states);
    out_ = planner.write<float>(result);
  }

  /// Points `call` at the rows, the keys and the values of a block.
  void find_rows(const Tile& tile, Index block, Rows& rows, AttentionCall& call) const noexcept {
    const Index batch = block / group_blocks_ / groups_;
    const Index group = block / group_blocks_ % groups_;
    const Index first_row = block % group_blocks_ * call.width;
    const auto of_batch = [&](const Ref<const Index>& list, Index fallback, Index least,
                              Index most) {
      return tile[list] == nullptr ? fallback
                                   : std::clamp(read_once(tile[list][batch]), least, most);
    };
    constexpr Index far = AttentionProblem::unlimited / 2;
    const Index length = of_batch(lengths_, keys_count_, 0, keys_count_);
    const Index offset = of_batch(offsets_, offset_, -far, far);
    const auto place = [&](const Strides& strides, Index head, Index position) {
      return batch * strides[0] + head * strides[1] + position * strides[2];
    };
    call.rows = rows.data();
    call.count = std::min(call.width, group_rows_ - first_row);
    call.keys = tile[keys_] + place(key_strides_, group, 0);
    call.values = tile[values_] + place(value_strides_, group, 0);
    const float* const bias = tile[bias_];
    const float* const sinks = tile[sinks_];
    Index query = first_row / group_size_;
    Index member = first_row % group_size_;
    for (AttentionRow& row : std::span(rows).first(to_size(call.count))) {
      const Index head = group * group_size_ + member;
      row = {tile[queries_] + place(query_strides_, head, query),
             bias != nullptr ? bias + place(bias_strides_, head, query) : nullptr,
             tile[out_] + place(out_strides_, head, query),
             std::max<Index>(offset + query - keys_before_, 0),
             std::min(offset + query + keys_after_ + 1, length),
             sinks != nullptr ? sinks[head] : -std::numeric_limits<float>::infinity()};
      if (++member < group_size_) continue;
      member = 0;
      ++query;
    }
  }

  void merge(const Tile& tile) const noexcept {
    Rows rows;
    AttentionCall call = call_;
    call.scratch = tile.scratch<float>(call.scratch_floats());
    const Index parts = live_parts(tile);
    for (Index block = tile.begin; block < tile.end && parts > 1; ++block) {
      find_rows(tile, block, rows, call);
      call.state = tile[states_] + block * call.state_floats();
      form_->finish(call, parts, blocks_ * call.state_floats());
    }
  }

  Index groups_;
  Index group_size_;
  Index group_rows_;
  Index keys_count_;
  Index cached_queries_;  ///< 0 unless the keys are a cache.
  Index offset_;
  Index keys_before_;
  Index keys_after_;
  Strides query_strides_;
  Strides key_strides_;
  Strides value_strides_;
  Strides bias_strides_;
  Strides out_strides_;
  AttentionCall call_;  ///< What is the same for all blocks.
  bool is_narrow_;
  const AttentionForm* form_;
  Index group_blocks_;
  Index blocks_;
  Index part_keys_;
  Index parts_;
  Ref<const float> queries_;
  Ref<const float> keys_;
  Ref<const float> values_;
  Ref<const float> bias_;
  Ref<const float> sinks_;
  Ref<const Index> lengths_;
  Ref<const Index> offsets_;
  Ref<float> states_;
  Ref<float> out_;
};

/// The result is [batch, heads, queries, value depth], with the heads of a query side by side.
inline Operand attend(Planner& planner, AttentionProblem problem) {
  problem.check();
  Shape shape = problem.queries.shape();
  shape[3] = problem.values.shape()[3];
  const DataType type = problem.queries.type();
  if (shape.elements() == 0) return planner.allocate(type, shape);
  if (type != DataType::f32 || problem.values.type() != type || problem.keys.elements() == 0 ||
      std::max(shape[3], problem.keys.shape()[3]) > AttentionStep::deepest_head) {
    const Operand weights = attention_scores(planner, problem, ScoreStage::normalized);
    return product_by_groups(planner, weights, cast(planner, problem.values, type));
  }
  for (Operand* x : {&problem.queries, &problem.keys, &problem.values}) {
    // The microkernel ends its loop at an offset, and so needs rows that advance.
    const bool advances = x->shape()[2] == 1 || x->strides()[2] > 0;
    *x = advances ? with_unit_stride(planner, *x, 3) : dense(planner, *x);
  }
  if (Operand& bias = problem.bias) {
    while (bias.rank() < 4) bias = bias.unsqueezed(0);
    Shape rows = bias.shape();
    rows[3] = problem.keys.shape()[2];
    bias =
        with_unit_stride(planner, bias.broadcast_to(rows), 3).broadcast_to(problem.scores_shape());
  }
  for (Operand* x : {&problem.lengths, &problem.offsets, &problem.sinks}) *x = dense(planner, *x);
  Operand result = planner.allocate(type, shape, {0, 2, 1, 3});
  AttentionStep::add(planner, problem, result);
  return result;
}

}  // namespace weft::detail
