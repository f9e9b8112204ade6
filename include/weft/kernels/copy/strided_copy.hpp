// A copy between two strided layouts of any rank, prepared once and then run in pieces.
//
// The constructor takes the copy's loops, here called "levels", and gives two of them to the block
// kernel that suits their strides: a plain copy of contiguous runs, a transposition, a fill, or at
// worst one element at a time. It cuts those two levels into "pieces", so that one call of the
// kernel, a "block", is short. The remaining levels and the pieces then number the blocks, in the
// order of the target's memory.
//
// `run` copies any range of blocks. It allocates nothing and changes no member, so many threads may
// run different ranges of one StridedCopy at once.
#pragma once

#include <algorithm>
#include <array>

#include "weft/core/detail/checks.hpp"
#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/kernels/copy/memory_cost.hpp"
#include "weft/kernels/copy/tables.hpp"

namespace weft::detail {

class StridedCopy {
 public:
  /// `nest` has the target first, and is not empty. Element sizes that differ stand for float16
  /// and float32.
  StridedCopy(const LoopNest<2>& nest, Index to_bytes, Index from_bytes, Isa isa = best_isa()) {
    WEFT_ASSERT(nest.elements() > 0);
    Index to_span = 0;
    Index from_span = 0;
    for (; depth_ < nest.depth(); ++depth_) {
      const auto& [size, strides] = nest.loop(depth_);
      levels_[depth_] = {size, strides[0] * to_bytes, strides[1] * from_bytes};
      to_span += (size - 1) * std::abs(levels_[depth_].to);
      from_span += (size - 1) * std::abs(levels_[depth_].from);
    }
    to_jump_ = bytes_per_jump(to_span);
    from_jump_ = bytes_per_jump(from_span);
    const WideCopyKernels& wide = WEFT_FOR_ISA(isa, wide_copy_kernels);
    if (to_bytes != from_bytes) {
      kernel_ = to_bytes > from_bytes ? wide.widen_halves : wide.narrow_to_halves;
      cut(0, nearest_rows(0), to_bytes, false);
    } else {
      choose_kernel(to_bytes, wide);
    }
  }

  /// The number of blocks. They are independent, and each has at most about `block_bytes`.
  [[nodiscard]] Index blocks() const noexcept { return blocks_.elements(); }

  /// Whether it moves one element at a time.
  [[nodiscard]] bool is_scalar() const noexcept { return is_scalar_; }

  /// What a block costs beyond its own bytes, for starting runs that lie far apart.
  [[nodiscard]] Index jump_bytes() const noexcept { return jump_bytes_; }

  /// Copies the blocks from `begin` up to `end`. The pointers are those of the first element.
  void run(std::byte* to, const std::byte* from, Index begin, Index end) const noexcept {
    WEFT_ASSERT(0 <= begin && begin <= end && end <= blocks());
    if (begin == end) return;
    if (blocks() == 1) return kernel_(to, from, rows_.total, columns_.total, strides_);
    walk(to, from, begin, end);
  }

 private:
  /// A block's source and target then fit into a 32 KiB L1 cache together.
  static constexpr Index block_bytes = 16384;
  /// A kernel's loop of fewer iterations does not pay for the call.
  static constexpr Index worthwhile_loop = 8;
  /// The most jumps (see `bytes_per_jump`) that a block makes in its source, or in its target. That
  /// many cache misses take about ten microseconds.
  static constexpr Index most_jumps = 512;
  /// The shuffle kernels need at least one whole vector.
  static constexpr Index vector_bytes = 16;

  /// The index of a spare level after all others. Its size stays 1, so it stands for "none".
  static constexpr std::size_t no_level = Shape::max_rank;

  /// Strides are in bytes.
  struct Level {
    Index size = 1;
    Index to = 0;
    Index from = 0;
  };

  /// One of the kernel's loops, and the length of the pieces that it is cut into.
  struct Side {
    Index total = 1;
    Index piece = 1;
  };

  void choose_kernel(Index size, const WideCopyKernels& wide) {
    Level& first = levels_[0];
    if (depth_ == 0 || (first.to == size && first.from == size)) {
      size *= first.size;
      if (depth_ < 2 || (size != 2 && size != 4 && size != 8)) {
        kernel_ = wide.runs;
        first = {size, 1, 1};
        return cut(0, nearest_rows(0), 1, false);
      }
      // Such a run is one larger element, so its level goes.
      std::shift_left(levels_.begin(), levels_.end(), 1);
      --depth_;
    }
    const ShuffleKernels& kernels = shuffle_kernels(size);
    if (first.to == size) {
      for (std::size_t rows = 1; rows < depth_; ++rows) {
        kernel_ = transposition(first, levels_[rows], size, wide);
        if (kernel_ != nullptr) return cut(0, rows, size, true);
      }
      if (first.from == 0) kernel_ = kernels.fill;
      if (first.from == 2 * size) kernel_ = kernels.take_evens;
      if (kernel_ != nullptr && first.size * size >= vector_bytes)
        return cut(0, nearest_rows(0), size, false);
    }
    kernel_ = kernels.elements;
    is_scalar_ = true;
    const std::size_t columns = first.size < worthwhile_loop ? nearest_rows(0) : 0;
    const bool swaps = levels_[columns].size > first.size;
    cut(swaps ? columns : 0, swaps ? 0 : nearest_rows(0), size, true);
  }

  /// The vector kernel that transposes these two levels, or null if none fits.
  static CopyKernel transposition(const Level& columns, const Level& rows, Index size,
                                  const WideCopyKernels& wide) noexcept {
    if (rows.from != size) return nullptr;
    const ShuffleKernels& kernels = shuffle_kernels(size);
    const bool long_rows = rows.size * size >= vector_bytes;
    const bool long_columns = columns.size * size >= vector_bytes;
    if (columns.size <= most_ways && rows.to == columns.size * size && long_rows) {
      return kernels.interleave[to_size(columns.size)];
    }
    if (rows.size <= most_ways && columns.from == rows.size * size && long_columns) {
      return kernels.deinterleave[to_size(rows.size)];
    }
    if (columns.from == 0 || !long_rows || !long_columns) return nullptr;
    return size == 4 ? wide.transpose_words : kernels.transpose;
  }

  /// Picks the level for the rows of a block: the innermost one, other than `columns`, that is long
  /// enough to pay for a call, or else the longest.
  [[nodiscard]] std::size_t nearest_rows(std::size_t columns) const noexcept {
    std::size_t best = no_level;
    for (std::size_t level = 0; level < depth_ && levels_[best].size < worthwhile_loop; ++level) {
      if (level != columns && levels_[level].size > levels_[best].size) best = level;
    }
    return best;
  }

  /// Gives two levels to the kernel, cuts them into pieces, and makes the loops over
  /// blocks. A kernel that transposes wants `squarish` blocks, which use whole cache lines in
  /// both source and target.
  void cut(std::size_t columns, std::size_t rows, Index size, bool squarish) {
    const Level across = levels_[columns];
    const Level down = levels_[rows];
    strides_ = {down.to, across.to, down.from, across.from};
    const Index budget = block_bytes / size;
    const auto jumps = [&](Index column_count, Index row_count) {
      const Index to = to_jump_ > 0 ? runs(across.to, column_count, down.to, row_count) : 0;
      const Index from = from_jump_ > 0 ? runs(across.from, column_count, down.from, row_count) : 0;
      return std::pair(to, from);
    };
    const auto is_too_scattered = [&](Index column_count, Index row_count) {
      const auto [to, from] = jumps(column_count, row_count);
      return std::max(to, from) > most_jumps;
    };
    Index widest = squarish ? std::max(cache_line, budget / down.size) : budget;
    if (is_too_scattered(std::min(widest, across.size), 1)) widest = most_jumps;
    columns_ = {across.size, even_piece(across.size, widest)};
    // The kernels for up to `most_ways` rows or columns take them all at once.
    const Index least_rows = squarish ? most_ways : 1;
    Index tallest = std::min(down.size, budget / columns_.piece);
    while (tallest > least_rows && is_too_scattered(columns_.piece, tallest)) tallest /= 2;
    rows_ = {down.size, even_piece(down.size, std::max(tallest, least_rows))};
    const auto [to_jumps, from_jumps] = jumps(columns_.piece, rows_.piece);
    jump_bytes_ = to_jumps * to_jump_ + from_jumps * from_jump_;

    Shape counts;
    std::array<Shape, 4> steps;
    for (std::size_t level = depth_; level-- > 0;) {
      const Index piece = level == columns ? columns_.piece : level == rows ? rows_.piece : 1;
      counts.push_back(ceil_div(levels_[level].size, piece));
      steps[0].push_back(levels_[level].to * piece);
      steps[1].push_back(levels_[level].from * piece);
      steps[2].push_back(level == rows ? piece : 0);
      steps[3].push_back(level == columns ? piece : 0);
    }
    blocks_ = LoopNest<4>(counts, steps);
  }

  /// How many separate runs of cache lines a block has on one side. Strides are in bytes.
  static Index runs(Index across, Index columns, Index down, Index rows) noexcept {
    if (std::abs(across) > cache_line)
      return std::abs(down) > cache_line ? rows * columns : columns;
    return std::abs(down) > std::abs(across) * columns + cache_line ? rows : 1;
  }

  /// Splits `total` evenly into pieces of about `most`. Long pieces are rounded up to whole
  /// vectors, and very long ones to whole cache lines, whatever the size of an element.
  static Index even_piece(Index total, Index most) noexcept {
    const Index piece = ceil_div(total, ceil_div(total, most));
    const Index unit = most < 2 * vector_bytes  ? 1
                       : most < 16 * cache_line ? vector_bytes
                                                : cache_line;
    return std::min(total, round_up(piece, unit));
  }

  [[gnu::noinline]] void walk(std::byte* to, const std::byte* from, Index begin,
                              Index end) const noexcept {
    const auto& inner = blocks_.loop(0).strides;
    const auto& outer = blocks_.loop(1).strides;
    blocks_.for_each_block(begin, end, [&](const auto& first, Index outers, Index inners) {
      for (Index i = 0; i < outers; ++i) {
        for (Index j = 0; j < inners; ++j) {
          const auto at = [&](std::size_t k) { return first[k] + i * outer[k] + j * inner[k]; };
          kernel_(to + at(0), from + at(1), std::min(rows_.piece, rows_.total - at(2)),
                  std::min(columns_.piece, columns_.total - at(3)), strides_);
        }
      }
    });
  }

  CopyKernel kernel_ = nullptr;
  /// An element of this nest is a block. Its four offsets are the bytes into the target and into
  /// the source, and its first row and first column in the two levels that were cut.
  LoopNest<4> blocks_{Shape(), {}};
  CopyStrides strides_;
  Side rows_;
  Side columns_;
  std::array<Level, no_level + 1> levels_{};  ///< Innermost first.
  std::size_t depth_ = 0;
  bool is_scalar_ = false;
  Index to_jump_ = 0;  ///< What one jump costs on that side, in bytes.
  Index from_jump_ = 0;
  Index jump_bytes_ = 0;
};

}  // namespace weft::detail
