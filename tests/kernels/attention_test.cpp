// Both forms of the attention kernels, on every instruction set.
#include "weft/kernels/attention.hpp"

#include "kernels/sweep.hpp"
#include "support/catch.hpp"

namespace weft::detail {
namespace {

/// Returns the first wrong element, or -1. Row r sees a window of the keys that moves with r.
Index attend_in_two_parts(const AttentionForm& form, Index count, Index width, Index depth) {
  constexpr Index keys = 45;
  const test::GuardedFloats q = test::varied(count * depth, 0, 1);
  const test::GuardedFloats k = test::varied(keys * depth, 1, 1);
  const test::GuardedFloats v = test::varied(keys * depth, 2);
  const test::GuardedFloats bias = test::varied(keys, 3, 1);
  test::CheckedOutput out(count * depth);
  std::vector<AttentionRow> rows;
  for (Index r = 0; r < count; ++r) {
    rows.push_back({&q[r * depth], bias.data(), out.data() + r * depth, r, keys - count + r + 1,
                    -std::numeric_limits<float>::infinity()});
    for (Index i = 0; i < depth; ++i) {
      double total = 0;
      double weighted = 0;
      for (Index key = rows.back().first; key < rows.back().end; ++key) {
        double score = bias[key];
        for (Index j = 0; j < depth; ++j) score += 0.25 * q[r * depth + j] * k[key * depth + j];
        total += std::exp(score);
        weighted += std::exp(score) * v[key * depth + i];
      }
      out.expect(r * depth + i, weighted / total);
    }
  }
  AttentionCall call{.depth = depth,
                     .value_depth = depth,
                     .key_stride = depth,
                     .value_stride = depth,
                     .scale = 0.25F,
                     .width = width,
                     .block_keys = 16,
                     .rows = rows.data(),
                     .count = count,
                     .keys = k.data(),
                     .values = v.data()};
  const test::GuardedFloats state(call.state_floats());
  const test::GuardedFloats scratch(call.scratch_floats());
  call.state = state.data();
  call.scratch = scratch.data();
  call.clear_state();
  form.add_keys(call, 0, 32);
  form.add_keys(call, 32, keys);
  form.finish(call, 1, call.state_floats());
  return out.first_wrong(1e-5);
}

TEST_CASE("attention with a running softmax gives the plain one") {
  for (const Isa isa : available_isas()) {
    CAPTURE(to_string(isa));
    const AttentionKernels& kernels = WEFT_FOR_ISA(isa, attending::kernels);
    for (const Index count : {1, 3, 4})
      CHECK(attend_in_two_parts(kernels.narrow, count, 4, 32) == -1);
    for (const Index count : {5, 16}) CHECK(attend_in_two_parts(kernels.wide, count, 16, 19) == -1);
  }
}

}  // namespace
}  // namespace weft::detail
