// The f32 microkernels as convolution calls them. tests/compute covers the rest through weft::gemm.
#include <vector>

#include "support/catch.hpp"
#include "support/emulated_cpus.hpp"
#include "support/guarded_array.hpp"
#include "weft/kernels/gemm/f32.hpp"

namespace weft::detail {
namespace {

/// Small integers, so that every sum is exact.
test::GuardedArray<float> integers(Index count, Index seed) {
  test::GuardedArray<float> values(count);
  for (Index i = 0; i < count; ++i)
    values[i] = static_cast<float>((i * i + seed * i + seed) % 17 - 8);
  return values;
}

void check_indirect_product(const GemmKernel& kernel, Index rows, Index columns, Index depth) {
  constexpr Index taps = 3;
  constexpr Index pixels = 7;
  constexpr Index skipped = 2;  // Both the channels of A and the rows of packed B.
  const Index channels = skipped + depth;
  const Index b_rows = skipped + taps * depth;
  const auto image = integers(pixels * channels, 1);
  const auto b = integers(b_rows * columns, 2);
  const auto bias = integers(columns, 3);
  const auto pixel = [&](Index row, Index tap) {
    return &image[(row * 3 + tap * 2) % pixels * channels];
  };

  const test::GuardedArray<const void*> table(taps * rows);
  for (Index i = 0; i < table.size(); ++i) table[i] = pixel(i % rows, i / rows);
  const bool is_transposed = (rows + columns) % 2 == 0;
  const Strided weights{b.data(), is_transposed ? 1 : columns, is_transposed ? b_rows : 1};
  const test::GuardedArray<float> packed(kernel.b.bytes(b_rows, columns) / Index{sizeof(float)});
  kernel.pack_b(weights, b_rows, columns, packed.data());

  const test::GuardedArray<float> c(rows * columns, std::numeric_limits<float>::quiet_NaN());
  kernel.multiply(
      {.rows = rows,
       .columns = columns,
       .depth = depth,
       .a = LeftOperand::indirect(table.data(), 1, taps, rows, skipped),
       .b = RightOperand::packed(&packed[skipped * kernel.nr()], kernel.b.panel_bytes(b_rows)),
       .c = c.data(),
       .c_stride = columns,
       .epilogue = {.bias = bias.data(), .activation = Activation::clamp(-90, 90)}});

  std::vector<float> expected;
  for (Index i = 0; i < c.size(); ++i) {
    float sum = bias[i % columns];
    for (Index k = 0; k < taps * depth; ++k) {
      sum += pixel(i / columns, k / depth)[skipped + k % depth] *
             b[(skipped + k) * weights.row_stride + i % columns * weights.column_stride];
    }
    expected.push_back(std::clamp(sum, -90.0F, 90.0F));
  }
  CAPTURE(to_string(kernel.isa), rows, columns, depth);
  REQUIRE(std::vector(c.begin(), c.end()) == expected);
}

TEST_CASE("each CPU gets its best f32 kernel") { test::check_kernel_selection<float>(); }

TEST_CASE("f32 kernels multiply an indirect A by a range of packed B, for every tile remainder") {
  for (const GemmKernel* kernel : GemmKernels<float, float>::all) {
    if (!is_available(kernel->isa)) continue;
    for (Index rows = 1; rows <= 2 * kernel->mr() + 1; ++rows) {
      for (Index columns = 1; columns <= (rows <= 3 ? 8 : 2) * kernel->nr() + 1; ++columns) {
        check_indirect_product(*kernel, rows, columns, 1 + (rows + columns) % 7);
      }
      check_indirect_product(*kernel, rows, 2 * kernel->nr() + rows - 2, 48);  // the unrolled loop
    }
  }
}

}  // namespace
}  // namespace weft::detail
