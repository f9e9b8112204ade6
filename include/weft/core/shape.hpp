// A short list of sizes, held inline so that copying one never allocates.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>

#include "weft/core/arithmetic.hpp"
#include "weft/core/print.hpp"

namespace weft {

/// In the declared shape of a model's input or output, a dimension that each request may choose.
inline constexpr Index open_size = -1;

class Shape;

/// For example `[1,3,?,?]`.
inline std::string to_string(const Shape& shape);

/// The size of a tensor along each axis. The default is a scalar: no axes and one element.
class Shape {
 public:
  static constexpr Index max_rank = 10;

  /// The most elements that a tensor in a model may have, where a size of 0 counts as 1.
  static constexpr Index max_extent = Index{1} << 36;

  Shape() = default;
  Shape(std::initializer_list<Index> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}

  /// Throws a `limit` error past `max_rank`, as does everything else that adds an axis.
  explicit Shape(std::span<const Index> sizes) {
    for (const Index size : sizes) push_back(size);
  }

  static Shape filled(Index rank, Index size) {
    Shape shape;
    while (shape.rank() < rank) shape.push_back(size);
    return shape;
  }

  [[nodiscard]] Index rank() const noexcept { return rank_; }
  [[nodiscard]] Index operator[](Index axis) const noexcept { return begin()[axis]; }
  Index& operator[](Index axis) noexcept { return begin()[axis]; }
  [[nodiscard]] Index back() const noexcept { return end()[-1]; }
  Index& back() noexcept { return end()[-1]; }

  [[nodiscard]] const Index* begin() const noexcept { return sizes_.data(); }
  [[nodiscard]] const Index* end() const noexcept { return begin() + rank_; }
  Index* begin() noexcept { return sizes_.data(); }
  Index* end() noexcept { return begin() + rank_; }

  void push_back(Index size) {
    if (rank_ >= max_rank) {
      detail::fail(ErrorKind::limit, "a tensor may have at most ", max_rank, " axes");
    }
    begin()[rank_++] = size;
  }

  void insert(Index axis, Index size) {
    push_back(size);
    for (Index i = rank_ - 1; i > axis; --i) std::swap((*this)[i], (*this)[i - 1]);
  }

  void erase(Index axis) noexcept {
    for (--rank_; axis < rank_; ++axis) (*this)[axis] = (*this)[axis + 1];
  }

  /// The axes from `first` up to, but not including, `last`.
  [[nodiscard]] Shape slice(Index first, Index last) const {
    return Shape(std::span(begin() + first, begin() + last));
  }

  /// The number of elements. Throws if a size is negative or the product overflows.
  [[nodiscard]] Index elements() const {
    Index product = 1;
    for (const Index size : *this) {
      detail::require(size >= 0, "shape ", *this,
                      " has a negative or open size; put a number in its place");
      product = detail::checked_product(product, size);
    }
    return product;
  }

  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<Index, max_rank> sizes_{};
  Index rank_ = 0;
};

inline std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Index size : shape) {
    if (text.size() > 1) text += ',';
    text += size == open_size ? "?" : std::to_string(size);
  }
  return text + ']';
}

namespace detail {

/// Throws past `Shape::max_extent`. Every operand has passed here, even a view or an empty one, so
/// operators may multiply its sizes and strides by 2^24 without a check of their own.
inline void check_extent(const Shape& shape) {
  Index extent = 1;
  for (const Index size : shape) {
    require(size >= 0, "shape ", shape, " has a negative or open size");
    if (__builtin_mul_overflow(extent, std::max<Index>(size, 1), &extent) ||
        extent > Shape::max_extent) {
      fail(ErrorKind::limit, "shape ", shape, " is too large: a tensor may have at most ",
           Shape::max_extent, " elements");
    }
  }
}

}  // namespace detail

}  // namespace weft
