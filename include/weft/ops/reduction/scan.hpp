// The operators that walk each line in order: TopK and CumSum. A long line takes several rounds,
// and the output holds what one round leaves to the next.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "weft/ops/reduction/reduce.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

/// Adds a step that calls `walk(tile, line, first, last)` for stretches of the positions up to
/// `length`, in order. Each position costs about `scalars` operations.
template <class Walk>
void add_scan_step(Planner& planner, const char* name, Index lines, Index length, Index scalars,
                   const Walk& walk) {
  const Index stretch = std::min(length, 32768 / scalars);
  const Work work{.items = lines,
                  .rounds = length == 0 ? 0 : ceil_div(length, stretch),
                  .scalars = stretch * scalars + 8};
  planner.add_step(name, work, [=](const Tile& tile) {
    const Index first = tile.round * stretch;
    const Index last = std::min(first + stretch, length);
    for (Index line = tile.begin; line < tile.end; ++line) walk(tile, line, first, last);
  });
}

/// NaN counts as the greatest of all.
template <class T>
bool exceeds(T a, T b) noexcept {
  if constexpr (std::is_floating_point_v<T>) return !(a <= b) && !std::isnan(b);
  return a > b;
}

/// Picks the instance of a kernel for one of the types that `ordering_type` gives.
template <class Kernel>
Kernel for_ordering_type(DataType type, Kernel f32, Kernel f64, Kernel s64, Kernel u64) {
  if (is_floating(type)) return type == DataType::f32 ? f32 : f64;
  return type == DataType::s64 ? s64 : u64;
}

/// The results are always sorted, and equal elements keep their order.
class TopK {
 public:
  explicit TopK(Setup& setup)
      : axis_(setup.attributes().get<Index>("axis", -1)),
        largest_(setup.attributes().flag("largest", true)),
        k_(setup.opset() < 10 ? setup.attributes().get<Index>("k") : 0) {
    require(setup.has_input(1) == (setup.opset() >= 10),
            "k is an attribute before opset 10, and the second input from then on");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    require_numbers(in[0].type());
    const Index axis = resolve_axis(axis_, in[0].rank());
    if (in[1]) require(in[1].elements() == 1, "k must be one number, but it is ", in[1]);
    const Index k = in[1] ? in[1].ints().front() : k_;
    Shape shape = in[0].shape();
    require(k >= 0 && k <= shape[axis], "k is ", k, ", but the axis has ", shape[axis],
            " elements");
    shape[axis] = k;
    const DataType type = ordering_type(in[0].type());
    const Lines lines(planner, cast(planner, in[0], type), AxisSet::only(axis),
                      Lines::Place::innermost);
    const Operand values = planner.allocate(type, shape, lines.order);
    const Operand indices = planner.allocate(DataType::s64, shape, lines.order);
    // Apart from the indices, which may be an output: see plan/read_once.hpp.
    const Operand heaps = planner.allocate(DataType::s64, shape, lines.order);
    const auto kernel = for_ordering_type(type, select<float>, select<double>, select<std::int64_t>,
                                          select<std::uint64_t>);
    const auto from = planner.read<void>(lines.data);
    const auto to_values = planner.write<void>(values);
    const auto to_indices = planner.write<Index>(indices);
    const auto to_heaps = planner.write<Index>(heaps);
    add_scan_step(planner, "top k", k == 0 ? 0 : lines.count(), lines.length + k,
                  k > lines.length / 32 ? 128 : 8,
                  [=, length = lines.length, largest = largest_](const Tile& tile, Index line,
                                                                 Index first, Index last) {
                    kernel({tile[from], tile[to_values], tile[to_indices], tile[to_heaps], length,
                            k, largest},
                           line, first, last);
                  });
    return {cast(planner, values, in[0].type()), indices};
  }

 private:
  struct Selection {
    const void* in;
    void* values;
    Index* indices;
    Index* heaps;
    Index length;
    Index k;
    bool largest;
  };

  /// The positions up to `length` offer an element to a heap whose root is the worst that is kept.
  /// Each of the `k` after them moves the root to its final place.
  template <class T>
  static void select(const Selection& task, Index line, Index first, Index last) noexcept {
    const T* x = static_cast<const T*>(task.in) + line * task.length;
    Index* heap = task.heaps + line * task.k;
    const auto better = [&](Index a, Index b) {
      if (exceeds(x[a], x[b])) return task.largest;
      return exceeds(x[b], x[a]) ? !task.largest : a < b;
    };
    for (Index i = first; i < last; ++i) {
      if (i >= task.k && i < task.length) {
        const T worst = x[heap[0]];
        const Index end = std::min(last, task.length) - 1;
        while (i < end && (task.largest ? x[i] <= worst : x[i] >= worst)) ++i;
      }
      const bool offers = i < task.length;
      const Index size = offers ? task.k : task.k - (i - task.length);
      if (i >= task.k) {
        if (offers && !better(i, heap[0])) continue;
        std::pop_heap(heap, heap + size, better);
      }
      if (offers) {
        const Index place = std::min(i, size - 1);
        heap[place] = i;
        std::push_heap(heap, heap + place + 1, better);
      } else {
        static_cast<T*>(task.values)[line * task.k + size - 1] = x[heap[size - 1]];
        task.indices[line * task.k + size - 1] = heap[size - 1];
      }
    }
  }

  Index axis_;
  bool largest_;
  Index k_;
};

class CumSum {
 public:
  explicit CumSum(Setup& setup)
      : exclusive_(setup.attributes().flag("exclusive")),
        reverse_(setup.attributes().flag("reverse")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    require_numbers(in[0].type());
    require(in[1].elements() == 1, "the axis must be one number, but it is ", in[1]);
    const Index axis = resolve_axis(in[1].ints().front(), in[0].rank());
    const DataType type = is_floating(in[0].type()) ? in[0].type() : DataType::u64;
    const bool keeps_type = size_of(in[0].type()) == size_of(type);
    const Lines lines(planner, keeps_type ? in[0] : cast(planner, in[0], DataType::s64),
                      AxisSet::only(axis));
    const Operand sums = planner.allocate(lines.data.type(), in[0].shape(), lines.order);
    const auto kernel = for_ordering_type(type, accumulate<float>, accumulate<double>,
                                          accumulate<std::uint64_t>, accumulate<std::uint64_t>);
    const auto from = planner.read<void>(lines.data);
    const auto to = planner.write<void>(sums);
    add_scan_step(planner, "cumulative sum", lines.count(), lines.length, 2,
                  [=, *this, length = lines.length, inner = lines.inner](
                      const Tile& tile, Index line, Index first, Index last) {
                    const Index start =
                        Lines::start(line, length, inner) + (reverse_ ? (length - 1) * inner : 0);
                    kernel(tile[from], tile[to], start, reverse_ ? -inner : inner, first, last,
                           exclusive_ ? 1 : 0);
                  });
    return cast(planner, sums, in[0].type());
  }

 private:
  /// The sum at position i reaches up to the element `lag` before it.
  template <class T>
  static void accumulate(const void* in, void* out, Index start, Index stride, Index first,
                         Index last, Index lag) noexcept {
    const T* x = static_cast<const T*>(in) + start;
    T* y = static_cast<T*>(out) + start;
    T sum = first == 0 ? 0 : y[(first - 1) * stride];
    for (Index i = first; i < last; ++i) {
      if (i >= lag) sum += x[(i - lag) * stride];
      y[i * stride] = sum;
    }
  }

  bool exclusive_;
  bool reverse_;
};

}  // namespace weft::detail
