// The kernels of attention: softmax(scale Q K^T + bias) V, without the matrix of all scores.
//
// They go through the keys block by block with a *running softmax*. The *state* of a query is the
// greatest score so far (its *peak*), the sum of exp(score - peak), and the values weighted by
// those powers. Where a block raises the peak, the other two are scaled down to match. At the end,
// the weighted values are divided by the sum.
//
// A *row* is one query of one head. All rows of a call share their keys and values, which are read
// in place, once for them all. There are two forms:
//
// - The *wide* form has a row in each lane of a vector, so that the softmax never reduces across
//   lanes. It works on the transposes of the scores and of the result.
// - The *narrow* form is for the few rows of a decoder's step, which would leave most lanes empty.
//   It has a key in each lane, and needs both depths to be whole vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "weft/kernels/gemm/f32.hpp"

namespace weft::detail {

struct AttentionRow {
  const float* query;
  const float* bias;  ///< One for each key, or null in all rows.
  float* out;
  Index first;  ///< It sees the keys from this one up to `end`.
  Index end;
  float sink;  ///< The score of one more key, whose value is 0. Minus infinity means none.
};

struct AttentionCall {
  static constexpr Index most_rows = 64;
  static constexpr Index most_block_keys = 96;

  Index depth = 0;  ///< Of queries and keys.
  Index value_depth = 0;
  Index key_stride = 0;
  Index value_stride = 0;
  float scale = 1;
  float softcap = 0;       ///< If it is not 0, each score s becomes softcap tanh(s / softcap).
  float empty_factor = 0;  ///< What stands for 1 / 0 in a row that sees no key: 0 or NaN.
  Index width = 0;         ///< The rows that the state has room for. If wide, whole vectors.
  Index block_keys = 0;

  const AttentionRow* rows = nullptr;
  Index count = 0;
  const float* keys = nullptr;
  const float* values = nullptr;
  float* state = nullptr;  ///< `width` peaks, as many sums, and then the weighted values.
  float* scratch = nullptr;

  [[nodiscard]] Index state_floats() const noexcept { return width * (2 + value_depth); }
  [[nodiscard]] Index scratch_floats() const noexcept {
    return width * (std::max(depth, value_depth) + most_block_keys);
  }

  /// Sets the state to that before any key. The peak is finite, so that no infinities cancel.
  void clear_state() const noexcept {
    std::fill_n(state, width, std::numeric_limits<float>::lowest());
    std::fill_n(state + width, state_floats() - width, 0.0F);
  }

  /// What a row's weighted values are multiplied by at the end.
  [[nodiscard]] float final_factor(const AttentionRow& row, float peak, float sum) const noexcept {
    if (row.sink > std::numeric_limits<float>::lowest()) sum += std::exp(row.sink - peak);
    return sum == 0 ? empty_factor : 1 / sum;
  }
};

/// The two functions of one form.
struct AttentionForm {
  Index most_rows;
  /// Takes the keys from `first` up to `end` into the state.
  void (*add_keys)(const AttentionCall& call, Index first, Index end) noexcept;
  /// Writes the results. The narrow form first merges `parts` states, which lie `stride` floats
  /// apart and have seen different keys. The wide form has one.
  void (*finish)(const AttentionCall& call, Index parts, Index stride) noexcept;
};

struct AttentionKernels {
  AttentionForm wide;
  AttentionForm narrow;
  /// The rotary embedding of one head. It turns `pairs` pairs of elements, each by its own angle.
  /// The two of a pair are neighbours if `interleaved`, and otherwise `pairs` apart.
  void (*rotate)(const float* x, const float* cosines, const float* sines, float* out, Index pairs,
                 bool interleaved) noexcept;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/attention.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

inline const AttentionKernels& attention_kernels() {
  return WEFT_FOR_ISA(best_isa(), attending::kernels);
}

}  // namespace weft::detail
