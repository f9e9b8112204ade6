// The kernel that interpolates between rows, on every instruction set.
#include "weft/kernels/blend.hpp"

#include "kernels/sweep.hpp"
#include "support/catch.hpp"

namespace weft::detail {
namespace {

TEST_CASE("blending gives the weighted sum of rows in any order") {
  for (const Isa isa : available_isas()) {
    for (const Index taps : {2, 4, 6}) {
      for (const Index count : test::around_vectors) {
        CAPTURE(to_string(isa), taps, count);
        const Index stride = count + 3;
        const test::GuardedFloats rows = test::varied(test::span_of(4, stride, count), 0);
        const test::GuardedFloats weights = test::varied(taps, 1, 1);
        const test::GuardedArray<Index> offsets(taps);
        for (Index tap = 0; tap < taps; ++tap) offsets[tap] = (3 + 3 * tap) % 4 * stride;
        test::CheckedOutput out(count);
        WEFT_FOR_ISA(isa, blend_rows)(out.data(), rows.data(), offsets.data(), weights.data(), taps,
                                      count);
        for (Index i = 0; i < count; ++i) {
          double sum = 0;
          for (Index tap = 0; tap < taps; ++tap)
            sum += double{weights[tap]} * rows[offsets[tap] + i];
          out.expect(i, sum);
        }
        CHECK(out.first_wrong(2e-6) == -1);
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail
