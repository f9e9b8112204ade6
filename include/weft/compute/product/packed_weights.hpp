// The right operand of a product, B, in the form that a microkernel reads.
//
// B is packed block by block of its depth, and within a block panel by panel. A *panel* is the
// kernel's `nr` columns. What lies inside a panel is the kernel's own affair: floats row by row,
// interleaved bytes followed by their column sums, or anything else that its `PanelFormat` gives a
// size for. So this class serves every weight format, and no caller computes an address in it.
//
// It describes memory, and does not own or point to any. A model's weights may lie in a request's
// arena, whose address is known only when a tile runs, so each call is given the memory. Several
// matrices of one shape lie `bytes()` apart, and share one description.
#pragma once

#include <algorithm>
#include <cstring>

#include "weft/compute/product/depth_blocks.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/kernels/gemm/microkernel.hpp"

namespace weft::detail {

class PackedWeights {
 public:
  /// Throws if the size overflows.
  PackedWeights(const GemmKernel& kernel, const DepthBlocks& blocks, Index columns)
      : kernel_(&kernel), blocks_(blocks), columns_(columns) {
    const Index panels = ceil_div(columns, kernel.nr());
    const auto bytes_of = [&](const DepthBlock& block) {
      return checked_product(panels, kernel.b.panel_bytes(block.depth));
    };
    const DepthBlock last = blocks[blocks.count() - 1];
    piece_bytes_ = bytes_of(blocks[0]);
    segment_bytes_ = checked_sum(checked_product(last.piece, piece_bytes_), bytes_of(last));
    bytes_ = checked_product(last.segment + 1, segment_bytes_);
  }

  /// The one that packs. Another may multiply if it lays out its panels in the same way, as the
  /// 8-bit kernels for signed and for unsigned A do.
  [[nodiscard]] const GemmKernel& kernel() const noexcept { return *kernel_; }
  [[nodiscard]] const DepthBlocks& blocks() const noexcept { return blocks_; }
  [[nodiscard]] Index columns() const noexcept { return columns_; }
  [[nodiscard]] Index bytes() const noexcept { return bytes_; }

  /// Packs `depth` rows from row `k`, and `columns` columns from `column`, which starts a panel.
  /// `source` is at that corner. The rows are whole blocks, unless the format `is_plain` and the
  /// columns are at most one panel. Calls for different parts may run at the same time.
  void pack(const Strided& source, Index k, Index depth, Index column, Index columns,
            std::byte* memory) const noexcept {
    Index done = 0;
    do {  // Even a depth of 0 has panels, which may hold sums.
      const DepthBlock block = blocks_.containing(k + done);
      const Index skipped = k + done - block.first;
      const Index rows = std::min(depth - done, block.depth - skipped);
      WEFT_ASSERT(rows == block.depth || (kernel_->b.is_plain && columns <= kernel_->nr()));
      kernel_->pack_b(source.from(done, 0), rows, columns,
                      memory + offset(block, column) + skipped * kernel_->b.row_bytes());
      done += rows;
    } while (done < depth);
  }

  /// Reads rows of the panel at `column` back, into a row-major matrix of `nr` columns. Those past
  /// the end of B are zero. The format `is_plain`.
  void unpack(const std::byte* memory, Index k, Index depth, Index column,
              void* target) const noexcept {
    WEFT_ASSERT(kernel_->b.is_plain);
    const Index row_bytes = kernel_->b.row_bytes();
    for (Index done = 0, rows = 0; done < depth; done += rows) {
      const DepthBlock block = blocks_.containing(k + done);
      const Index skipped = k + done - block.first;
      rows = std::min(depth - done, block.depth - skipped);
      std::memcpy(static_cast<std::byte*>(target) + done * row_bytes,
                  memory + offset(block, column) + skipped * row_bytes, to_size(rows * row_bytes));
    }
  }

  /// One block of the depth, from `column` on, as `multiply_block` takes it.
  [[nodiscard]] RightOperand panels(const std::byte* memory, const DepthBlock& block,
                                    Index column) const noexcept {
    return RightOperand::packed(memory + offset(block, column), kernel_->b, block.depth);
  }

  /// The packed bytes that come `distance` columns after some `columns` of a block. Past the end of
  /// its columns they are those of the next block, which is also the order in which they are read.
  [[nodiscard]] Upcoming after(const std::byte* memory, const DepthBlock& block, Index column,
                               Index columns, Index distance) const noexcept {
    const Index start = offset(block, column) + kernel_->b.bytes(block.depth, distance);
    return {address_number(memory, start),
            std::clamp<Index>(bytes_ - start, 0, kernel_->b.bytes(block.depth, columns))};
  }

  /// Where a panel starts, in bytes. It is for a format that `pack` cannot fill, because its source
  /// is more than one matrix.
  [[nodiscard]] Index offset(const DepthBlock& block, Index column) const noexcept {
    WEFT_ASSERT(column % kernel_->nr() == 0);
    return block.segment * segment_bytes_ + block.piece * piece_bytes_ +
           (column == 0 ? 0 : kernel_->b.bytes(block.depth, column));
  }

 private:
  const GemmKernel* kernel_;
  DepthBlocks blocks_;
  Index columns_;
  Index piece_bytes_;  ///< Of a block that is not the last of its segment.
  Index segment_bytes_;
  Index bytes_;
};

}  // namespace weft::detail
