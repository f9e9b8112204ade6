// The tail of an epilogue, and the kernel for products of few columns, on every instruction set.
#include "weft/kernels/tail.hpp"

#include "kernels/sweep.hpp"
#include "support/catch.hpp"
#include "weft/kernels/gemm/f32_thin.hpp"

namespace weft::detail {
namespace {

TEST_CASE("a tail applies slopes, a scale, a shift and an addend to a block") {
  const bool has_slopes = GENERATE(false, true);
  const bool has_addend = GENERATE(false, true);
  for (const Isa isa : available_isas()) {
    for (const Index columns : test::around_vectors) {
      CAPTURE(to_string(isa), columns, has_slopes, has_addend);
      const Index stride = columns + columns % 2;
      const test::GuardedFloats x = test::varied(3 * columns, 0);
      const test::GuardedFloats slopes = test::varied(columns, 1);
      const test::GuardedFloats addend = test::varied(4 * columns, 2);
      test::CheckedOutput out(test::span_of(3, stride, columns));
      for (Index i = 0; i < x.size(); ++i) {
        const Index at = i / columns * stride + i % columns;
        out.data()[at] = x[i];
        out.expect(at, (has_slopes && x[i] < 0 ? x[i] * slopes[i % columns] : x[i]) * 3.0 - 1 +
                           (has_addend ? addend[columns + i] : 0));
      }
      const Tail tail{has_slopes ? slopes.data() : nullptr, 3,       -1,
                      has_addend ? addend.data() : nullptr, columns, nullptr,
                      WEFT_FOR_ISA(isa, float_tail)};
      tail.apply(out.data(), stride, 1, 3, 0, columns);
      CHECK(out.first_wrong(1e-5) == -1);
    }
  }
}

TEST_CASE("the thin kernel multiplies any rows and depth") {
  constexpr Index columns = 2;
  for (const Isa isa : available_isas()) {
    const GemmKernel& kernel = thin_f32_kernel(isa);
    for (const Index rows : test::around_vectors) {
      const Index depth = 36 - rows;
      CAPTURE(to_string(isa), rows);
      const test::GuardedFloats a = test::varied(rows * depth, 0, 1);
      const test::GuardedFloats b = test::varied(depth * columns, 1, 1);
      const test::GuardedFloats bias = test::varied(columns, 2);
      const test::GuardedArray<std::byte> packed(kernel.b.bytes(depth, columns));
      kernel.pack_b({b.data(), columns}, depth, columns, packed.data());
      test::CheckedOutput c(rows * columns);
      kernel.multiply({.rows = rows,
                       .columns = columns,
                       .depth = depth,
                       .a = LeftOperand::in_place(a.data(), depth),
                       .b = RightOperand::packed(packed.data(), kernel.b, depth),
                       .c = c.data(),
                       .c_stride = columns,
                       .epilogue = {.bias = bias.data(), .activation = Activation::relu()}});
      for (Index i = 0; i < rows * columns; ++i) {
        double sum = bias[i % columns];
        for (Index k = 0; k < depth; ++k)
          sum += double{a[i / columns * depth + k]} * b[k * columns + i % columns];
        c.expect(i, std::max(sum, 0.0));
      }
      CHECK(c.first_wrong(1e-5) == -1);
    }
  }
}

}  // namespace
}  // namespace weft::detail
