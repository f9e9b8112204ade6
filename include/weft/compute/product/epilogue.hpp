// What becomes of a product's sums: where they go, and what is applied to them on the way.
//
// Every product ends here, whether `weft::gemm` or an operator asked for it. The microkernels apply
// scaling, bias, residual, activation and requantization themselves. This file decides which of
// those belong to which block of the depth, and moves their operands to the block's corner.
//
// An operation that the microkernels lack belongs in the Tail (kernels/tail.hpp), which
// `finish_output` applies after the last block of the depth.
#pragma once

#include <optional>

#include "weft/compute/product/depth_blocks.hpp"
#include "weft/kernels/copy/matrix.hpp"
#include "weft/kernels/gemm/conversion.hpp"
#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/kernels/tail.hpp"

namespace weft::detail {

/// Sums are floats or 32-bit integers, and so are a bias and a residual.
inline constexpr Index bytes_per_sum = 4;

/// C = activation(alpha A B + beta C + bias + residual), for one whole matrix. Every address is
/// that of row 0 and column 0.
struct ProductOutput {
  Strided c{};
  Strided residual{};  ///< Absent if its data is null.
  float alpha = 1;
  float beta = 0;
  const void* bias = nullptr;  ///< Null, or one for each column.
  Activation activation{};
  std::optional<Conversion> conversion{};  ///< For 8-bit and 16-bit operands.
  Tail tail{};

  /// Between the blocks of the depth, sums wait in C. If C has another type, such as bytes, they
  /// wait here instead. ProductGrid says how many there are.
  void* partial_sums = nullptr;

  /// Microkernels write and read contiguous rows. If C or the residual has none, a block of it is
  /// copied through this memory, which has `staging_bytes`.
  std::byte* staging = nullptr;

  /// Whether anything in it follows the columns, which forbids computing C as its transpose.
  [[nodiscard]] bool has_column_operands() const noexcept {
    return bias != nullptr || tail.kernel != nullptr;
  }

  /// For a product whose row 0 is that row of this one.
  [[nodiscard]] ProductOutput from_row(Index row) const noexcept {
    ProductOutput later = *this;
    later.c = c.from(row, 0);
    if (residual.data != nullptr) later.residual = residual.from(row, 0);
    if (tail.addend != nullptr) later.tail.addend += row * tail.addend_stride;
    return later;
  }
};

constexpr Index staging_bytes(Index rows, Index columns) noexcept {
  return 2 * rows * columns * bytes_per_sum;  // C comes first, and the residual second.
}

/// The block's part of `matrix`, with contiguous rows. If it has to be staged, it is in half number
/// `half` of the staging memory, which holds its values only if it `is_read`.
[[gnu::always_inline]] inline Strided contiguous_part(const Strided& matrix,
                                                      const ProductBlock& block, std::byte* staging,
                                                      Index half, bool is_read) noexcept {
  const Strided part = matrix.from(block.row, block.column);
  if (part.column_stride == 1) return part;
  WEFT_ASSERT(staging != nullptr);
  staging += half * staging_bytes(block.rows, block.columns) / 2;
  if (is_read) {
    copy_matrix(part.data, part.row_stride, part.column_stride, staging, block.columns, 1,
                block.rows, block.columns, part.element_bytes);
  }
  return {staging, block.columns, 1, part.element_bytes};
}

/// Fills in where `call` writes, and its epilogue, which may point to `conversion`. The first block
/// of the depth brings in the bias and the residual, and the last activates and converts.
[[gnu::always_inline]] inline void prepare_output(const GemmKernel& kernel,
                                                  const ProductBlock& block,
                                                  const ProductOutput& output, GemmCall& call,
                                                  std::optional<Conversion>& conversion) noexcept {
  const bool is_first = block.k.first == 0;
  Epilogue& epilogue = call.epilogue;
  epilogue.alpha = output.alpha;
  epilogue.beta = is_first ? output.beta : 1;
  if (is_first && output.bias != nullptr) {
    epilogue.bias = static_cast<const std::byte*>(output.bias) + block.column * bytes_per_sum;
  }
  if (is_first && output.residual.data != nullptr) {
    const Strided residual = contiguous_part(output.residual, block, output.staging, 1, true);
    epilogue.residual = residual.data;
    epilogue.residual_stride = residual.row_stride;
  }
  if (block.k.is_last) epilogue.activation = output.activation;
  if (output.conversion) {
    epilogue.conversion = &conversion.emplace(output.conversion->from_column(block.column));
  }

  if (output.partial_sums != nullptr) {
    WEFT_ASSERT(conversion && !(is_first && block.k.is_last));
    void* const sums =
        static_cast<std::byte*>(output.partial_sums) + block.sums_offset * bytes_per_sum;
    if (!block.k.is_last) {
      conversion->output = kernel.a.element_bytes == 1 ? DataType::s32 : DataType::f32;
      epilogue.beta = is_first ? 0 : 1;
      call.c = sums;
      call.c_stride = block.sums_stride;
      return;
    }
    // The earlier sums take the place of the residual. The first block has added the caller's own.
    epilogue.beta = output.beta;
    epilogue.residual = sums;
    epilogue.residual_stride = block.sums_stride;
  }
  const Strided c = contiguous_part(output.c, block, output.staging, 0, epilogue.beta != 0);
  call.c = c.writable();
  call.c_stride = c.row_stride;
}

/// Comes after the microkernel, which has left the block in contiguous rows at `call.c`.
[[gnu::always_inline]] inline void finish_output(const ProductBlock& block,
                                                 const ProductOutput& output,
                                                 const GemmCall& call) noexcept {
  if (block.k.is_last) {
    output.tail.apply(call.c, call.c_stride, block.row, block.rows, block.column, block.columns);
  }
  if (output.staging == nullptr || call.c != output.staging) return;
  const Strided c = output.c.from(block.row, block.column);
  copy_matrix(call.c, call.c_stride, 1, c.writable(), c.row_stride, c.column_stride, block.rows,
              block.columns, c.element_bytes);
}

}  // namespace weft::detail
