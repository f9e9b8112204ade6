// How reductions and normalizations see a tensor: as *lines* along some of its axes.
//
// A line is the elements that differ only in those axes, and so go into one result. Where the axes
// are neighbours in memory, any dense tensor has the form [outer, length, inner], and a kernel
// needs to know only those three sizes. With an `inner` of 1 each line is contiguous, and otherwise
// `inner` lines lie side by side.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/plan/layout.hpp"

namespace weft::detail {

class AxisSet {
 public:
  /// From `first` up to, but not including, `last`.
  static AxisSet range(Index first, Index last) noexcept {
    AxisSet set;
    for (Index axis = first; axis < last; ++axis) set.insert(axis);
    return set;
  }

  static AxisSet only(Index axis) noexcept { return range(axis, axis + 1); }

  /// The axes may count from the back. Throws if one is out of range.
  static AxisSet of(const std::vector<Index>& axes, Index rank) {
    AxisSet set;
    for (const Index axis : axes) set.insert(resolve_axis(axis, rank));
    return set;
  }

  [[nodiscard]] bool contains(Index axis) const noexcept { return ((bits_ >> axis) & 1U) != 0; }
  void insert(Index axis) noexcept { bits_ |= 1U << axis; }

  /// `shape` with these axes of size 1.
  [[nodiscard]] Shape collapsed(Shape shape) const noexcept {
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      if (contains(axis)) shape[axis] = 1;
    }
    return shape;
  }

  /// `shape` with the other axes of size 1.
  [[nodiscard]] Shape line(const Shape& shape) const noexcept {
    AxisSet others;
    others.bits_ = ~bits_;
    return others.collapsed(shape);
  }

  /// How many lines lie side by side in the layout of `operand`: the product of the sizes of the
  /// axes that are further in than all of these.
  [[nodiscard]] Index beside(const Operand& operand) const {
    Index count = 1;
    for (const Index axis : operand.order()) {
      if (operand.shape()[axis] > 1) count = contains(axis) ? 1 : count * operand.shape()[axis];
    }
    return count;
  }

  /// A view of `operand` without these axes, which are of size 1.
  [[nodiscard]] Operand squeezed(Operand operand) const {
    for (Index axis = operand.rank() - 1; axis >= 0; --axis) {
      if (contains(axis)) operand = operand.selected(axis, 0);
    }
    return operand;
  }

 private:
  std::uint32_t bits_ = 0;
};

/// Memory without gaps in the form [outer, length, inner].
struct Lines {
  enum class Place : std::uint8_t { anywhere, innermost };

  /// Uses `x` as it lies if the axes are neighbours in memory, and innermost if `place` asks for
  /// that. Otherwise it adds a copy that makes them innermost.
  Lines(Planner& planner, const Operand& x, AxisSet axes, Place place = Place::anywhere)
      : order(x.order()) {
    if (!measure(x.shape(), axes) || (place == Place::innermost && inner > 1)) {
      Shape moved;
      for (const bool chosen : {false, true}) {
        for (const Index axis : order) {
          if (axes.contains(axis) == chosen) moved.push_back(axis);
        }
      }
      order = moved;
      measure(x.shape(), axes);
    }
    data = dense(planner, x, order);
  }

  [[nodiscard]] Index count() const noexcept { return outer * inner; }

  Shape order;  ///< Also for results, which then have the same outer and inner sizes.
  Operand data;
  Index outer = 1;
  Index length = 1;
  Index inner = 1;

 private:
  /// Finds the three sizes for the current order. Returns false if the axes are not neighbours in
  /// it.
  bool measure(const Shape& shape, AxisSet axes) {
    outer = length = inner = 1;
    for (const Index axis : order) {
      if (shape[axis] == 1) continue;
      if (axes.contains(axis) && inner != 1) return false;
      Index& size = axes.contains(axis) ? length : length == 1 ? outer : inner;
      size = checked_product(size, shape[axis]);
    }
    return true;
  }
};

}  // namespace weft::detail
