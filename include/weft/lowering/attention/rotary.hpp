// Rotary position embeddings, which turn pairs of a head's elements by angles that depend on the
// token's position. The operators of ONNX and of ONNX Runtime differ only in their inputs.
#pragma once

#include <algorithm>

#include "weft/kernels/attention.hpp"
#include "weft/lowering/attention/problem.hpp"
#include "weft/lowering/movement/indexing.hpp"
#include "weft/lowering/shape/constants.hpp"

namespace weft::detail {

struct Rotation {
  /// [positions, pairs], or without `positions` [batch, length, pairs]. They may be wider.
  Operand cosines;
  Operand sines;
  Operand positions;  ///< int64, and it broadcasts to [batch, length].
  Index pairs;        ///< The elements after these are left as they are.
  bool is_interleaved;
};

/// `x` is [batch, heads, length, depth], and the result has the heads of a token side by side.
inline Operand rotated(Planner& planner, const Operand& given, const Rotation& how) {
  const Shape shape = given.shape();
  const Shape tokens{shape[0], shape[2]};
  const Shape& angles = how.cosines.shape();
  require(given.type() == DataType::f32, "float32 or float16 is expected, not ", given.type());
  require(how.pairs >= 0 && 2 * how.pairs <= shape[3], 2 * how.pairs,
          " elements cannot be rotated in heads of ", shape[3]);
  require(angles.rank() == (how.positions ? 2 : 3) && angles.back() >= how.pairs &&
              how.sines.shape() == angles,
          "the cosines ", angles, " and the sines ", how.sines.shape(), " do not fit ", how.pairs,
          how.positions ? " pairs at given positions" : " pairs of each token");
  Operand result = planner.allocate(DataType::f32, shape, {0, 2, 1, 3});
  if (result.elements() == 0) return result;

  const Operand x = with_unit_stride(planner, given, 3);
  const Operand cosines = dense(planner, how.cosines);
  const Operand sines = dense(planner, how.sines);
  const Index table_rows = angles.slice(0, angles.rank() - 1).elements();
  const Operand listed =
      how.positions ? how.positions : progression<Index, Index>(planner, angles.slice(0, 2), 0, 1);
  const Operand positions = listed.broadcast_to(tokens);
  const auto from = planner.read<float>(x);
  const auto cosine_table = planner.read<float>(cosines);
  const auto sine_table = planner.read<float>(sines);
  const auto places = planner.read<Index>(positions);
  const auto to = planner.write<float>(result);
  const Work work{.items = result.elements() / shape[3],
                  .scalars = 40 + (how.is_interleaved ? 8 * how.pairs : 0),
                  .bytes = 12 * shape[3]};
  planner.add_step("rotate", work,
                   [=, rotate = attention_kernels().rotate, pairs = how.pairs,
                    is_interleaved = how.is_interleaved, width = angles.back(),
                    strides = x.strides(), steps = positions.strides()](const Tile& tile) {
                     for (Index item = tile.begin; item < tile.end; ++item) {
                       const Index batch = item / shape[1] / shape[2];
                       const Index token = item / shape[1] % shape[2];
                       const Index row =
                           read_once(tile[places][batch * steps[0] + token * steps[1]]);
                       if (row < 0 || row >= table_rows)
                         return tile.fail("a position is outside the rotary table");
                       const float* const head = tile[from] + batch * strides[0] +
                                                 item % shape[1] * strides[1] + token * strides[2];
                       float* const out = tile[to] + item * shape[3];
                       rotate(head, tile[cosine_table] + row * width,
                              tile[sine_table] + row * width, out, pairs, is_interleaved);
                       std::copy(head + 2 * pairs, head + shape[3], out + 2 * pairs);
                     }
                   });
  return result;
}

/// The positions of `length` tokens in each sequence, whose first is at `starts`: int64 [batch].
inline Operand positions_from(const Term& starts, Index length) {
  Planner& planner = starts.planner();
  const Term column = starts.reshaped({starts.shape().elements(), 1});
  if (length == 1) return column.operand();
  return (column + Term(planner, progression<Index, Index>(planner, {length}, 0, 1))).operand();
}

/// ONNX Runtime's form has the positions before the tables, and may give only the first position.
inline Lowering rotary_embedding_op(const Setup& setup, bool is_microsoft) {
  const bool is_interleaved = setup.attributes().flag("interleaved");
  const auto stated_heads = setup.attributes().get<Index>("num_heads", 0);
  const auto stated_depth = setup.attributes().get<Index>("rotary_embedding_dim", 0);
  require(stated_depth >= 0 && stated_depth % 2 == 0, "rotary_embedding_dim is ", stated_depth,
          ", but must be even and not negative");
  if (setup.attributes().flag("is_packed_batching")) {
    fail_unsupported("attribute \"is_packed_batching\" is supported only as 0");
  }
  if (setup.attributes().get<float>("scale", 1) != 1) {
    fail_unsupported("attribute \"scale\" is supported only as 1");
  }
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index tables = is_microsoft ? 2 : 1;
    Rotation how{in[tables], in[tables + 1], in[is_microsoft ? 1 : 3], stated_depth / 2,
                 is_interleaved};
    require(in[0].rank() == 3 || in[0].rank() == 4, "the input must have 3 or 4 axes, but it is ",
            in[0]);
    require(how.cosines.rank() > 0 && how.cosines.shape().back() > 0, "the cosines are ",
            how.cosines);
    const bool infers_heads = is_microsoft && stated_heads == 0;
    const Index heads =
        infers_heads ? in[0].shape().back() / (2 * how.cosines.shape().back()) : stated_heads;
    const Operand x = in[0].rank() == 3 ? split_heads(in[0], heads, "the input") : in[0];
    if (stated_depth == 0) how.pairs = is_microsoft ? how.cosines.shape().back() : x.shape()[3] / 2;
    if (is_microsoft && how.positions.rank() < 2) {
      how.positions =
          positions_from(per_sequence(planner, how.positions, 1, "position_ids"), x.shape()[2]);
    }
    const Operand result = rotated(planner, x, how);
    return in[0].rank() == 3 ? join_heads(planner, result) : result;
  };
}

}  // namespace weft::detail
