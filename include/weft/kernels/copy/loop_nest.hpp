// The loops that walk several strided tensors of one shape together.
//
// A tensor of rank 4 need not take four loops. Axes of size 1 are dropped, and two neighbouring
// axes become one loop wherever they are evenly spaced in every tensor, so dense tensors take a
// single loop. The two innermost loops form a "block" of rows and columns, which the caller hands
// to a kernel. Elements are numbered in loop order, so any range of those numbers can be a tile.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "weft/core/detail/axes.hpp"

namespace weft::detail {

/// Loops in the memory order of the first operand, with axes merged wherever all N agree.
template <std::size_t N>
class LoopNest {
 public:
  /// One number for each operand, in elements.
  using Offsets = std::array<Index, N>;

  struct Loop {
    Index size = 1;
    Offsets strides{};
  };

  LoopNest(const Shape& shape, const std::array<Shape, N>& strides)
      : LoopNest(shape, strides, memory_order(shape, strides[0])) {}

  /// Loops over the axes in `order`, outermost first, which may leave some out.
  LoopNest(const Shape& shape, const std::array<Shape, N>& strides, const Shape& order) {
    for (Index i = order.rank() - 1; i >= 0; --i) {
      Loop next{.size = shape[order[i]]};
      if (next.size == 1) continue;
      elements_ *= next.size;
      bool merges = depth_ > 0;
      for (std::size_t k = 0; k < N; ++k) {
        next.strides[k] = strides[k][order[i]];
        merges =
            merges && next.strides[k] == loops_[depth_ - 1].strides[k] * loops_[depth_ - 1].size;
      }
      if (merges) {
        loops_[depth_ - 1].size *= next.size;
      } else {
        loops_[depth_++] = next;
      }
    }
  }

  [[nodiscard]] Index elements() const noexcept { return elements_; }
  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }

  /// Loop 0 is the innermost, the columns of a block, and loop 1 is its rows. Loops from `depth()`
  /// on have size 1, so these two can always be read.
  [[nodiscard]] const Loop& loop(std::size_t level) const noexcept { return loops_[level]; }

  /// The offset in each operand of the element with that number.
  [[nodiscard]] Offsets offsets(Index element) const noexcept {
    Offsets at{};
    for (std::size_t level = 0; element != 0; element /= loops_[level++].size) {
      const Index position = element % loops_[level].size;
      for (std::size_t k = 0; k < N; ++k) at[k] += position * loops_[level].strides[k];
    }
    return at;
  }

  /// Covers the elements from `begin` to `end` with calls of `block(offsets, rows, columns)`.
  template <class Block>
  void for_each_block(Index begin, Index end, const Block& block) const {
    if (begin >= end) return;
    // Divisions find the first block only, and a tile that starts at 0 needs none.
    std::array<Index, Shape::max_rank> position{};
    Offsets at{};
    const auto move = [&](std::size_t level, Index distance) {
      position[level] += distance;
      for (std::size_t k = 0; k < N; ++k) at[k] += distance * loops_[level].strides[k];
    };
    Index rest = begin;
    for (std::size_t level = 0; rest != 0; rest /= loops_[level++].size) {
      move(level, rest % loops_[level].size);
    }
    const Index width = loops_[0].size;
    for (Index left = end - begin;;) {
      const Index columns = std::min(width - position[0], left);
      Index rows = columns < width ? 1 : loops_[1].size - position[1];
      if (rows * columns > left) rows = left / width;
      block(std::as_const(at), rows, columns);
      left -= rows * columns;
      if (left == 0) return;
      move(0, -position[0]);
      move(1, rows);
      for (std::size_t level = 1; position[level] == loops_[level].size; move(++level, 1)) {
        move(level, -position[level]);
      }
    }
  }

 private:
  std::array<Loop, Shape::max_rank> loops_{};
  std::size_t depth_ = 0;
  Index elements_ = 1;
};

}  // namespace weft::detail
