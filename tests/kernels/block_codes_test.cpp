// The microkernels for block-quantized weights, on every instruction set.
#include <cmath>

#include "kernels/sweep.hpp"
#include "support/catch.hpp"
#include "weft/kernels/gemm/block_dots.hpp"

namespace weft::detail {
namespace {

/// Weights in one format, whose scales are powers of two.
struct CodedWeights {
  static constexpr Index depth = 150;

  CodedWeights(const GemmKernel& kernel, Index count)
      : format(kernel.b), columns(count), panels(format.bytes(depth, count)) {
    const Index group = format.depth_multiple;
    for (Index column = 0; column < round_up(columns, format.width); ++column) {
      for (Index k = 0; k < depth; k += group) {
        std::vector<std::uint8_t> codes(to_size(group));
        for (Index i = 0; i < group; ++i) {
          codes[to_size(i * format.code_bits / 8)] |=
              static_cast<std::uint8_t>(code(k + i, column) << (i * format.code_bits % 8));
        }
        pack_block_codes(format,
                         column < columns ? CodeColumn{codes.data(), scale(k, column), zero(column)}
                                          : CodeColumn{},
                         column % format.width, group_at(k, column));
      }
    }
  }

  [[nodiscard]] std::byte* group_at(Index k, Index column) const {
    return &panels[column / format.width * format.panel_bytes(depth) +
                   k / format.depth_multiple * format.group_bytes()];
  }
  [[nodiscard]] Index code(Index k, Index column) const {
    return k < 40 ? (1 << format.code_bits) - 1 : (k * 37 + column * 11) % (1 << format.code_bits);
  }
  [[nodiscard]] float scale(Index k, Index column) const {
    return 1.0F / static_cast<float>(16 << ((k / format.depth_multiple + column) % 3));
  }
  [[nodiscard]] float zero(Index column) const {
    return static_cast<float>(format.group_floats == 2 ? column % 4 : 1 << (format.code_bits - 1));
  }
  [[nodiscard]] float at(Index k, Index column) const {
    return (static_cast<float>(code(k, column)) - zero(column)) * scale(k, column);
  }

  PanelFormat format;
  Index columns;
  test::GuardedArray<std::byte> panels;
};

/// Returns the first wrong element, or -1. Each slice of A reaches 127, so quantizing it is exact.
Index multiply_codes(const GemmKernel& kernel, Index rows, Index columns, Index depth) {
  const CodedWeights b(kernel, columns);
  const test::GuardedFloats a(rows * depth);
  for (Index i = 0; i < a.size(); ++i)
    a[i] = static_cast<float>(i % depth % dot_slice == 0 || i % depth < 32 ? 127
                                                                           : i * 29 % 255 - 127) /
           64;
  const test::GuardedArray<std::byte> sliced(kernel.a.bytes(depth, rows));
  if (kernel.pack_a != nullptr) kernel.pack_a({a.data(), depth}, rows, depth, sliced.data());

  const test::GuardedFloats bias = test::varied(columns, 1);
  test::CheckedOutput c(test::span_of(rows, columns + 1, columns));
  kernel.multiply({.rows = rows,
                   .columns = columns,
                   .depth = depth,
                   .a = kernel.pack_a != nullptr
                            ? LeftOperand::packed(sliced.data(), kernel.a.panel_bytes(depth))
                            : LeftOperand::in_place(a.data(), depth),
                   .b = RightOperand::packed(b.panels.data(), b.format, CodedWeights::depth),
                   .c = c.data(),
                   .c_stride = columns + 1,
                   .epilogue = {.bias = bias.data()}});
  for (Index i = 0; i < rows * columns; ++i) {
    double sum = bias[i % columns];
    for (Index k = 0; k < depth; ++k)
      sum += double{a[i / columns * depth + k]} * b.at(k, i % columns);
    c.expect(i / columns * (columns + 1) + i % columns, sum);
  }
  return c.first_wrong(1e-4);
}

TEST_CASE("block-quantized weights give the product of what their codes stand for") {
  const BlockCodeFormat format{GENERATE(2, 4, 8), GENERATE(16, 32, 128), GENERATE(false, true)};
  std::vector<GemmKernel> kernels;
  for (const Isa isa : available_isas())
    kernels.push_back(WEFT_FOR_ISA(isa, block_code_kernels).for_format(format));
  for (const BlockDotKernel* dots : block_dot_kernels) {
    if (is_available(dots->isa, std::nullopt) && BlockDotKernel::takes(format))
      kernels.push_back(dots->for_format(format));
  }
  for (const GemmKernel& kernel : kernels) {
    for (const Index rows : {1, 2, 5, 7}) {
      CAPTURE(kernel.name, to_string(kernel.isa), format.bits, format.group, format.has_offsets,
              rows);
      CHECK(multiply_codes(kernel, rows, rows == 2 ? 3 : kernel.nr() + 9,
                           kernel.pack_a != nullptr ? CodedWeights::depth : 123) == -1);
    }
    // One row takes several panels together, from runs of unequal length.
    for (const Index panels : {4, 6}) {
      CAPTURE(kernel.name, to_string(kernel.isa), panels);
      CHECK(multiply_codes(kernel, 1, panels * kernel.nr() + 3,
                           kernel.pack_a != nullptr ? CodedWeights::depth : 123) == -1);
    }
    const CodedWeights b(kernel, 5);
    for (Index k = 0; k < CodedWeights::depth; k += 7)
      CHECK(block_coded_weight(b.format, b.group_at(k, 3), k % format.group, 3) == b.at(k, 3));
  }
}

}  // namespace
}  // namespace weft::detail
