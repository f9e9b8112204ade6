// The operators that attend over a cache in place. They write to an input of their model, which no
// other operator may do, so only the registry that `compile_decoder` makes for itself has them.
//
// The cache of a layer is one flat input: [groups, capacity, depth] of keys, and then the same of
// values. A first step appends the new tokens' rows behind the cached ones. The attention step then
// has items for the whole capacity, of which each request runs those that its length needs. So one
// plan serves every length.
//
// Each has a second, empty output, of the shape [0, floats for each token]. Planning with an empty
// cache is how `compile_decoder` learns that size, which the graph may not declare.
#pragma once

#include "weft/lowering/attention/group_query.hpp"

namespace weft::detail {

// The positions of the two inputs, after the query, the key and the value.
inline constexpr Index cache_input = 3;
inline constexpr Index length_input = 4;

/// `cache` is [1, groups, capacity, depth], and `rows` the same with fewer of them.
struct CacheRows {
  CacheRows(Planner& planner, const Operand& rows, const Operand& cache)
      : from(planner.read<float>(rows)),
        to(planner.write<float>(cache)),
        group_stride(rows.strides()[1]),
        row_stride(rows.strides()[2]),
        capacity(cache.shape()[2]),
        depth(cache.shape()[3]) {}

  void append(const Tile& tile, Index group, Index row, Index length) const noexcept {
    std::copy_n(tile[from] + group * group_stride + row * row_stride, depth,
                tile[to] + (group * capacity + length + row) * depth);
  }

  Ref<const float> from;
  Ref<float> to;
  Index group_stride;
  Index row_stride;
  Index capacity;
  Index depth;
};

/// `problem` has the new tokens' keys and values.
inline std::vector<Operand> attend_with_cache(Planner& planner, AttentionProblem problem,
                                              const Operands& in) {
  problem.check();
  const Index groups = problem.keys.shape()[1];
  const Index count = problem.keys.shape()[2];
  const Index per_token = groups * (problem.keys.shape()[3] + problem.values.shape()[3]);
  require(problem.queries.shape()[0] == 1 && problem.queries.shape()[2] == count &&
              problem.keys.type() == DataType::f32 && problem.values.type() == DataType::f32 &&
              problem.keys.elements() > 0 && problem.values.elements() > 0,
          "a cache takes float32 keys and values for each query of one sequence, not ",
          problem.keys);
  const Operand size = planner.allocate(DataType::f32, {0, per_token});
  const Index capacity = in[cache_input].elements() / per_token;
  if (capacity == 0) return {attend(planner, problem), size};

  const std::array fresh = {with_unit_stride(planner, problem.keys, 3),
                            with_unit_stride(planner, problem.values, 3)};
  for (Index first = 0; Operand * x : {&problem.keys, &problem.values}) {
    const Shape shape{1, groups, capacity, x->shape()[3]};
    *x = reshape(planner, in[cache_input].sliced(0, first, shape.elements()), shape);
    first += shape.elements();
  }
  const std::array parts = {CacheRows(planner, fresh[0], problem.keys),
                            CacheRows(planner, fresh[1], problem.values)};
  const auto cached = planner.read<Index>(in[length_input]);
  // These rows may be the first to touch their pages, and a fault takes as long as this many bytes.
  constexpr Index bytes_per_byte = 8;
  const Work work{
      .items = groups * count, .scalars = 40, .bytes = bytes_per_byte * 4 * per_token / groups};
  planner.add_step("append to cache", work, [=](const Tile& tile) {
    const Index length = *tile[cached];
    if (length < 0 || length > capacity - count) return tile.fail("the cache is full");
    for (Index item = tile.begin; item < tile.end; ++item) {
      for (const CacheRows& part : parts) part.append(tile, item / count, item % count, length);
    }
  });

  problem.offsets = in[length_input];
  problem.keys_after = 0;
  problem.is_cached = true;
  return {attend(planner, problem), size};
}

/// Its query, key and value have four axes, or three if the attributes count their heads.
inline Lowering cached_attention_op(const Setup& setup) {
  const Attributes& attributes = setup.attributes();
  AttentionProblem settings{};
  settings.keys_before = window_reach(attributes, "left_window_size");
  settings.scale = stated_scale(attributes);
  settings.softcap = attributes.get<float>("softcap", 0);
  const auto heads = attributes.get<Index>("q_num_heads", 0);
  const auto groups = attributes.get<Index>("kv_num_heads", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const auto by_heads = [](const Operand& x, Index count, const char* name) {
      return x.rank() == 4 ? x : split_heads(x, count, name);
    };
    AttentionProblem problem = settings;
    problem.queries = by_heads(in[0], heads, "the query");
    problem.keys = by_heads(in[1], groups, "the key");
    problem.values = by_heads(in[2], groups, "the value");
    std::vector<Operand> outputs = attend_with_cache(planner, problem, in);
    if (in[0].rank() == 3) outputs[0] = join_heads(planner, outputs[0]);
    return outputs;
  };
}

/// It has the other inputs and the attributes of GroupQueryAttention.
inline Lowering cached_group_query_op(Setup& setup) {
  return [op = GroupQueryAttention(setup)](Planner& planner, const Operands& in) -> Lowered {
    AttentionProblem problem = op.projections(planner, in);
    const Operand& given = in[GroupQueryAttention::position_ids];
    op.rotate(
        planner, in,
        given ? given : positions_from({planner, in[length_input]}, problem.queries.shape()[2]),
        problem);
    std::vector<Operand> outputs = attend_with_cache(planner, problem, in);
    outputs[0] = join_heads(planner, outputs[0]);
    return outputs;
  };
}

}  // namespace weft::detail
