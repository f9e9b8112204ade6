// The microkernels for float32 weights that are kept in 16 bits, on every instruction set.
#include "weft/kernels/gemm/half_weights.hpp"

#include "kernels/sweep.hpp"
#include "support/catch.hpp"

namespace weft::detail {
namespace {

/// C of a product with a bias and an activation. B is read by columns, as a tied table is.
std::vector<float> product(const GemmKernel& kernel, Index rows, Index columns, Index depth) {
  const test::GuardedFloats a = test::varied(rows * depth, 1);
  const test::GuardedFloats bias = test::varied(columns, 2);
  const test::GuardedFloats b(depth * columns);
  for (Index i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i * 37 % 255 - 127) / 64;
  const test::GuardedArray<std::byte> panels(kernel.b.bytes(depth, columns));
  kernel.pack_b({b.data(), 1, depth}, depth, columns, panels.data());
  const test::GuardedFloats c(rows * columns);
  kernel.multiply({.rows = rows,
                   .columns = columns,
                   .depth = depth,
                   .a = LeftOperand::in_place(a.data(), depth),
                   .b = RightOperand::packed(panels.data(), kernel.b, depth),
                   .c = c.data(),
                   .c_stride = columns,
                   .epilogue = {.bias = bias.data(), .activation = Activation::silu()}});
  return {c.data(), c.data() + c.size()};
}

TEST_CASE("weights in 16 bits give the very results of float32 weights") {
  for (const Isa isa : available_isas()) {
    const HalfWeightKernels& kernels = WEFT_FOR_ISA(isa, half_weight_kernels);
    const GemmKernel& wide = best_gemm_kernel<float>(isa);
    for (const Index rows : {1, 2, 9}) {
      for (const Index columns : {Index{3}, 4 * wide.nr(), 6 * wide.nr() + 5}) {
        for (const Index depth : {Index{1}, Index{45}, kernels.deepest}) {
          CAPTURE(to_string(isa), rows, columns, depth);
          const std::vector<float> expected = product(wide, rows, columns, depth);
          CHECK((product(kernels.f16, rows, columns, depth) == expected));
          CHECK((product(kernels.bf16, rows, columns, depth) == expected));
        }
      }
    }
  }
}

TEST_CASE("weights count as 16-bit only if every one of them is exact") {
  const auto formats_of = [](float value) {
    const std::array values = {0.0F, -1.5F, value};
    return std::pair(are_exact_in_f16(values), are_exact_in_bf16(values));
  };
  CHECK(formats_of(0x1p-24F) == std::pair(true, true));
  CHECK(formats_of(0x1.004p0F) == std::pair(true, false));
  CHECK(formats_of(65504) == std::pair(true, false));
  CHECK(formats_of(65536) == std::pair(false, true));
  CHECK(formats_of(0x1.8p-24F) == std::pair(false, true));
  CHECK(formats_of(0x1.002p0F) == std::pair(false, false));
  CHECK(formats_of(0.1F) == std::pair(false, false));
}

}  // namespace
}  // namespace weft::detail
