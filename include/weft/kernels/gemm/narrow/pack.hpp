// Packs matrices of 8-bit and 16-bit elements.
//
// A panel of B is a sequence of steps. A step holds, for each of its columns in turn, the
// `Group` consecutive elements that one lane multiplies at once. A panel of A is its rows.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "weft/kernels/copy/shuffle.hpp"
#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// Panels of bytes end with the sum of each column, as a 32-bit integer.
template <PanelFormat Format, Index Group>
class NarrowPacker {
 public:
  /// Each byte is xor-ed with `flip`, which turns unsigned bytes into signed ones.
  static void pack(const Strided& b, Index depth, Index columns, std::uint8_t flip,
                   void* out) noexcept {
    const NarrowPacker packer(b, depth, columns, flip, out);
    const Index whole_depth = depth / Group * Group;
    Index done = 0;
    if (b.column_stride == 1) {
      done = columns / strip * strip;
      packer.interleave_rows(whole_depth, done);
    } else if (b.row_stride == 1) {
      done = columns;
      packer.copy_columns(whole_depth);
    }
    packer.copy_elements(whole_depth, 0, done);
    packer.copy_elements(0, done, round_up(columns, width));
    if constexpr (size == 1) {
      for (Index column = 0; column < columns; column += width) packer.flip_and_sum(column);
    }
  }

 private:
  static constexpr Index size = Format.element_bytes;
  static constexpr Index width = Format.width;
  static constexpr Index strip = 16 / size;  // Columns in a vector.
  static constexpr Index unit = Group * size;
  static constexpr Index step_bytes = width * unit;
  using Shuffle = Shuffles<std::conditional_t<size == 1, std::uint8_t, std::uint16_t>>;
  using Vector = typename Shuffle::Vector;

  NarrowPacker(const Strided& b, Index depth, Index columns, std::uint8_t flip, void* out) noexcept
      : b_(b), depth_(depth), columns_(columns), out_(static_cast<std::byte*>(out)), flip_(flip) {}

  [[nodiscard]] const std::byte* source(Index k, Index column) const noexcept {
    return static_cast<const std::byte*>(b_.data) +
           (k * b_.row_stride + column * b_.column_stride) * size;
  }

  /// Where a column lies in the first step of its panel.
  [[nodiscard]] std::byte* target(Index column) const noexcept {
    return out_ + column / width * Format.panel_bytes(depth_) + column % width * unit;
  }

  /// The fast path for a B whose rows are contiguous: interleaves `Group` rows, a vector at a time.
  void interleave_rows(Index depth, Index columns) const noexcept {
    constexpr Index rows_at_once = 16;  // Few enough to stay in L1, whatever their stride.
    constexpr Index piece = step_bytes % 16 == 0 ? 16 : 8;
    constexpr Index pieces = 16 * Group / piece;
    const Index stride = b_.row_stride * size;
    for (Index first = 0; first < depth; first += rows_at_once) {
      const Index last = std::min(first + rows_at_once, depth);
      for (Index column = 0; column < columns; column += strip) {
        std::array<std::byte*, to_size(pieces)> to{};
        WEFT_UNROLL
        for (Index i = 0; i < pieces; ++i) to[to_size(i)] = target(column + i * piece / unit);
        const std::byte* from = source(0, column);
        for (Index k = first; k < last; k += Group) {
          std::array<Vector, to_size(Group)> rows{};
          WEFT_UNROLL
          for (Index i = 0; i < Group; ++i)
            rows[to_size(i)] = portable::load_as<Vector>(from + (k + i) * stride);
          if constexpr (Group > 1) Shuffle::template riffle<Group>(rows);
          const auto* bytes = static_cast<const std::byte*>(static_cast<const void*>(rows.data()));
          WEFT_UNROLL
          for (Index i = 0; i < pieces; ++i) {
            std::memcpy(to[to_size(i)] + k * width * size, bytes + i * piece, piece);
          }
        }
      }
    }
  }

  /// The fast path for a B whose columns are contiguous, so that each group is a single copy.
  void copy_columns(Index depth) const noexcept {
    for (Index column = 0; column < columns_; ++column) {
      const std::byte* from = source(0, column);
      std::byte* to = target(column);
      for (Index k = 0; k < depth; k += Group) {
        std::memcpy(to + k * width * size, from + k * size, unit);
      }
    }
  }

  /// Packs what the fast paths have left of these columns, from row `first` on. The padding is
  /// filled with `flip`, so that it is zero once `flip_and_sum` has run.
  void copy_elements(Index first, Index first_column, Index end_column) const noexcept {
    const Index end = round_up(depth_, Format.depth_multiple);
    for (Index column = first_column; column < end_column && first < end; ++column) {
      std::byte* top = target(column);
      for (Index k = first; k < end; ++k) {
        std::byte* to = top + k / Group * step_bytes + k % Group * size;
        if (k < depth_ && column < columns_) {
          std::memcpy(to, source(k, column), size);
        } else {
          std::memset(to, flip_, size);
        }
      }
    }
  }

  /// Flips the panel that begins at `column`, and stores the sum of each of its columns at its end.
  void flip_and_sum(Index column) const noexcept {
    constexpr Index most_steps = 256;  // Their sums fit 16 bits.
    const std::uint8_t flip = flip_;
    auto* step = static_cast<std::uint8_t*>(static_cast<void*>(target(column)));
    std::array<std::uint32_t, to_size(width)> sums{};
    for (Index left = round_up(depth_, Format.depth_multiple) / Group; left > 0;
         left -= most_steps) {
      std::array<std::int16_t, to_size(step_bytes)> parts{};
      for (Index n = std::min(left, most_steps); n > 0; --n, step += step_bytes) {
        for (std::size_t i = 0; i < parts.size(); ++i) {
          step[i] ^= flip;
          parts[i] = static_cast<std::int16_t>(parts[i] + static_cast<std::int8_t>(step[i]));
        }
      }
      for (std::size_t i = 0; i < parts.size(); ++i) {
        sums[i / to_size(Group)] += static_cast<std::uint32_t>(parts[i]);
      }
    }
    std::memcpy(step + Format.extra_bytes - sizeof sums, sums.data(), sizeof sums);
  }

  Strided b_;
  Index depth_;
  Index columns_;
  std::byte* out_;
  std::uint8_t flip_;
};

}  // namespace weft::detail
