// One attention, in the form to which each operator reduces its own inputs and attributes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "weft/lowering/elementwise/binary.hpp"
#include "weft/lowering/movement/assemble.hpp"

namespace weft::detail {

/// softmax(scale Q K^T + bias) V. A *group* of consecutive query heads shares each head of the keys
/// and values. Query i has the *position* `offset + i` among the keys, and sees those in a window
/// around it.
struct AttentionProblem {
  static constexpr Index unlimited = Shape::max_extent;

  Operand queries;  ///< [batch, heads, queries, depth]
  Operand keys;     ///< [batch, groups, keys, depth]
  Operand values;   ///< [batch, groups, keys, value depth]
  // These four may be absent.
  Operand bias{};     ///< It broadcasts to [batch, heads, queries, keys].
  Operand lengths{};  ///< int64 [batch]. The keys past a sequence's length are padding.
  Operand offsets{};  ///< int64 [batch], in place of `offset`.
  Operand sinks{};    ///< [heads]. The score of one more key, whose value is 0.
  Index offset = 0;
  Index keys_before = unlimited;  ///< The window reaches this far back.
  Index keys_after = unlimited;   ///< 0 makes it causal.
  std::optional<float> scale{};   ///< By default, 1 / sqrt(depth).
  float softcap = 0;
  /// The keys are a cache, of which only those up to the last query's position are filled. It has
  /// one sequence, `offsets`, and no keys after a query in its window.
  bool is_cached = false;
  bool zeroes_empty_rows = true;  ///< A query that sees no key gives 0, and otherwise NaN.

  [[nodiscard]] Shape scores_shape() const {
    Shape shape = queries.shape();
    shape[3] = keys.shape()[2];
    return shape;
  }

  [[nodiscard]] Index group_size() const noexcept { return queries.shape()[1] / keys.shape()[1]; }

  [[nodiscard]] float scale_or_default() const noexcept {
    return scale.value_or(1 / std::sqrt(static_cast<float>(queries.shape()[3])));
  }

  /// Throws unless the operands fit together.
  void check() const {
    const Shape& q = queries.shape();
    const Shape& k = keys.shape();
    const Shape& v = values.shape();
    require_floats(queries.type());
    require_floats(values.type());
    require_same(queries.type(), keys.type());
    require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q[0] == k[0] && q[3] == k[3] &&
                k.slice(0, 3) == v.slice(0, 3) && k[1] > 0 && q[1] % k[1] == 0,
            "as [batch, heads, length, depth], the queries ", q, ", the keys ", k,
            " and the values ", v, " do not fit together");
    if (bias) {
      require_same(queries.type(), bias.type());
      require(broadcast_shape(bias.shape(), scores_shape()) == scores_shape(), "the mask or bias ",
              bias.shape(), " does not broadcast to the scores ", scores_shape());
    }
  }
};

/// Views [batch, length, heads * depth] as [batch, heads, length, depth].
inline Operand split_heads(const Operand& x, Index heads, const char* name) {
  require(x.rank() == 3 && heads > 0 && x.shape()[2] % heads == 0, name, " is ", x,
          ", which does not split into ", heads, " heads");
  return split_axis(x, 2, heads, x.shape()[2] / heads).transposed({0, 2, 1, 3});
}

/// Undoes `split_heads`.
inline Operand join_heads(Planner& planner, const Operand& x) {
  const Shape& shape = x.shape();
  return reshape(planner, x.transposed({0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

/// The keys or values of earlier steps, which may be absent, followed by those of this one.
inline Operand after_past(Planner& planner, const Operand& past, const Operand& now) {
  if (!past) return now;
  Shape expected = now.shape();
  if (past.rank() == 4) expected[2] = past.shape()[2];
  require(past.type() == now.type() && past.shape() == expected, "the past ", past,
          " does not fit the new ", now);
  if (past.elements() == 0) return now;
  Shape shape = now.shape();
  shape[2] += past.shape()[2];
  Operand all = planner.allocate(now.type(), shape);
  CopyStep step(planner);
  step.add(past, all.sliced(2, 0, past.shape()[2]));
  step.add(now, all.sliced(2, past.shape()[2], now.shape()[2]));
  step.finish("concat");
  return all;
}

/// An input that has an integer for each sequence of the batch, as int64.
inline Term per_sequence(Planner& planner, const Operand& given, Index batch, const char* name) {
  require(!is_floating(given.type()) && given.elements() == batch, name, " must be ", batch,
          " integers, one for each sequence, but it is ", given);
  return cast(Term(planner, reshape(planner, given, {batch})), DataType::s64);
}

}  // namespace weft::detail
