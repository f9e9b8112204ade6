// The f16 and bf16 microkernels, on small integers, which every one of them sums exactly.
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/emulated_cpus.hpp"
#include "support/guarded_array.hpp"
#include "weft/kernels/gemm/half.hpp"

namespace weft::detail {
namespace {

using test::GuardedArray;

float small_integer(Index i, Index seed) {
  return static_cast<float>((i * i / 3 + seed * i + seed) % 7 - 3);
}

template <class T>
GuardedArray<T> small_integers(Index count, Index seed) {
  GuardedArray<T> values(count);
  for (Index i = 0; i < count; ++i) values[i] = T(small_integer(i, seed));
  return values;
}

template <class T, class C>
void check_product(const GemmKernel& kernel, Index rows, Index columns, Index depth, Index taps) {
  const Index total = depth * taps;
  const Index variant = rows + columns;
  const auto a = small_integers<T>(rows * total, 1);
  const auto b = small_integers<T>(total * columns, 2);
  const auto bias = small_integers<float>(columns, 3);
  const auto residual = small_integers<float>(rows * columns, 4);
  const auto c = small_integers<C>(rows * columns, 5);
  const bool adds_c = variant % 4 < 2;
  if (!adds_c) std::fill(c.begin(), c.end(), C(std::numeric_limits<float>::quiet_NaN()));

  const Strided right =
      variant % 2 == 0 ? Strided{b.data(), columns, 1} : Strided{b.data(), 1, total};
  const GuardedArray<std::byte> panels(kernel.b.bytes(total, columns), std::byte{0xff});
  kernel.pack_b(right, total, columns, panels.data());
  const GuardedArray<const void*> table(rows * taps);
  for (Index i = 0; i < table.size(); ++i) table[i] = a.data() + i * depth;
  const Conversion conversion = {.output = data_type_of<C>};
  kernel.multiply({.rows = rows,
                   .columns = columns,
                   .depth = depth,
                   .a = taps > 1 ? LeftOperand::indirect(table.data(), taps, taps, 1)
                                 : LeftOperand::in_place(a.data(), depth),
                   .b = RightOperand::packed(panels.data(), kernel.b.panel_bytes(total)),
                   .c = c.data(),
                   .c_stride = columns,
                   .epilogue = {.alpha = 0.5F,
                                .beta = adds_c ? 2.0F : 0.0F,
                                .bias = bias.data(),
                                .residual = residual.data(),
                                .residual_stride = columns,
                                .activation = Activation::leaky_relu(0.25F),
                                .conversion = &conversion}});

  std::vector<float> found;
  std::vector<float> expected;
  for (Index i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (Index k = 0; k < total; ++k) {
      sum += small_integer(i / columns * total + k, 1) *
             small_integer(k * right.row_stride + i % columns * right.column_stride, 2);
    }
    sum = sum / 2 + bias[i % columns] + residual[i] + (adds_c ? 2 * small_integer(i, 5) : 0);
    expected.push_back(static_cast<float>(C(sum < 0 ? sum / 4 : sum)));
    found.push_back(static_cast<float>(c[i]));
  }
  CAPTURE(kernel.name, to_string(kernel.isa), rows, columns, depth, taps);
  REQUIRE(found == expected);
}

template <class T, class B, class C>
void check_kernels() {
  for (const GemmKernel* kernel : GemmKernels<T, B>::all) {
    if (!is_available(kernel->isa)) continue;
    for (Index rows = 1; rows <= kernel->mr() + 1; ++rows) {
      for (Index columns = 1; columns <= 33; ++columns) {
        const Index taps = (rows + columns) % 3 == 0 ? 3 : 1;
        check_product<T, C>(*kernel, rows, columns, (5 * rows + 3 * columns) % (34 / taps), taps);
      }
    }
    check_product<T, C>(*kernel, 1, 2 * band_columns + 70, 32, 1);
    check_product<T, C>(*kernel, 9, 19, chunk_bytes / 2 + 64, 1);
    check_product<T, C>(*kernel, 3, 5, 151, 9);
  }
}

TEST_CASE("16-bit kernels compute every tile remainder and the whole epilogue") {
  check_kernels<Float16, Float16, float>();
  check_kernels<Float16, Float16Sums, Float16>();
  check_kernels<BFloat16, BFloat16, float>();
}

TEST_CASE("a NaN at the start of a row of odd length stays out of the row before") {
  constexpr Index rows = 19;
  constexpr Index columns = 32;
  constexpr Index depth = 5;
  constexpr Index spoiled = 3;
  const GuardedArray<BFloat16> a(rows * depth, BFloat16(1));
  const GuardedArray<BFloat16> b(depth * columns, BFloat16(2));
  a[spoiled * depth] = BFloat16(std::numeric_limits<float>::quiet_NaN());
  for (const GemmKernel* kernel : GemmKernels<BFloat16, BFloat16>::all) {
    if (!is_available(kernel->isa)) continue;
    const GuardedArray<std::byte> panels(kernel->b.bytes(depth, columns));
    const GuardedArray<float> c(rows * columns);
    kernel->pack_b({b.data(), columns, 1}, depth, columns, panels.data());
    kernel->multiply({.rows = rows,
                      .columns = columns,
                      .depth = depth,
                      .a = LeftOperand::in_place(a.data(), depth),
                      .b = RightOperand::packed(panels.data(), kernel->b.panel_bytes(depth)),
                      .c = c.data(),
                      .c_stride = columns});
    CAPTURE(kernel->name, to_string(kernel->isa));
    CHECK(std::isnan(c[spoiled * columns]));
    CHECK(std::count(c.begin(), c.end(), 2.0F * depth) == (rows - 1) * columns);
  }
}

TEST_CASE("each emulated CPU selects its own 16-bit kernel") {
  test::check_kernel_selection<Float16>();
  test::check_kernel_selection<Float16, Float16Sums>();
  test::check_kernel_selection<BFloat16>();
}

}  // namespace
}  // namespace weft::detail
