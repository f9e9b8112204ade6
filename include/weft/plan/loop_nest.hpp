// Walks several strided operands of one shape in step, in as few and as long runs as they allow.
#pragma once

#include <algorithm>
#include <array>

#include "weft/plan/axes.hpp"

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

  /// Loop 0 is the innermost: the columns of a block. Loop 1 is its rows. Both always exist.
  [[nodiscard]] const Loop& loop(std::size_t level) const noexcept { return loops_[level]; }

  /// Where the element with that number lies.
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
    const Index width = loops_[0].size;
    const Index height = loops_[1].size;
    while (begin < end) {
      const Index columns = std::min(width - begin % width, end - begin);
      const Index rows =
          columns < width ? 1 : std::min(height - begin / width % height, (end - begin) / width);
      block(offsets(begin), rows, columns);
      begin += rows * columns;
    }
  }

 private:
  std::array<Loop, Shape::max_rank> loops_{};
  std::size_t depth_ = 0;
  Index elements_ = 1;
};

}  // namespace weft::detail
